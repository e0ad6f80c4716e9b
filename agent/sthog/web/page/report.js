// Visitors, crossings, stays and routes. The matcher lays them out, just as for the report's HTML file.
import { useAnswer } from "./data.js";
import { Filters, filterAddress, filters } from "./filters.js";
import { download, h, panel, trouble } from "./parts.js";
import { address, go, linkTo, route, search } from "./route.js";

const REST_MS = 15_000; // a large site's report takes the matcher a second
const TIMES = ["since", "until"];
const USUAL = [
  ["Today", { since: "today", until: undefined, by: undefined }],
  ["Yesterday", { since: "yesterday", until: "today", by: undefined }],
  ["Last 7 days", { since: "7d", until: "today", by: "day" }],
  ["Last 30 days", { since: "30d", until: "today", by: "day" }],
];

const shown = (cell) => (cell ?? "-").toLocaleString();
const BETWEEN_TAGS = "\n"; // in the address, since no tag can hold it
const leftOut = () => route.query.without?.split(BETWEEN_TAGS) ?? [];
const query = () => search({ ...filters([...TIMES, "by"]), without: leftOut() });

function choices(tags) {
  const step = ([label, changes]) => {
    const isChosen = Object.entries(changes).every(([name, value]) => route.query[name] === value);
    return h("a", { ...linkTo(filterAddress(changes)), class: ["button", { newest: isChosen }], "aria-current": isChosen ? "true" : null }, label);
  };
  const without = leftOut();
  const toggle = (tag) => go(address({ without: (without.includes(tag) ? without.filter((each) => each !== tag) : [...without, tag]).join(BETWEEN_TAGS) }));
  const by = { "aria-label": "Periods", value: route.query.by ?? "hour", onChange: ({ target }) => go(address({ by: target.value === "day" && "day" })) };
  return h("div", { class: "tools" }, [
    USUAL.map(step),
    h("select", by, ["hour", "day"].map((value) => h("option", { value }, `By ${value}`))),
    [...new Set([...tags, ...without])].map((tag) =>
      h("label", { key: tag, class: "tools" }, [h("input", { type: "checkbox", checked: without.includes(tag), onChange: () => toggle(tag) }), `Without ${tag}`]),
    ),
  ]);
}

const listing = (title, heading, rows) =>
  h("div", { class: "listing", tabindex: 0, role: "group", "aria-label": title }, [
    h("table", [
      h("thead", [h("tr", heading.map((name) => h("th", { scope: "col" }, name)))]),
      h("tbody", rows.map((row) => h("tr", row.map((cell) => h("td", shown(cell)))))),
    ]),
  ]);

function figure({ title, plot }, { by, periods, ticks }) {
  const tick = ([place, label]) => h("svg", { x: `${place}%`, overflow: "visible" }, [h("line", { y2: 16 }), h("text", { x: 3, y: 15 }, label)]);
  return h("figure", [
    h("figcaption", plot.layers.map(([kind, name]) => h("span", [h("i", { class: kind }), name]))),
    h("div", { class: "scale" }, plot.scale.map((value) => h("span", shown(value)))),
    h("svg", { class: "bars", viewBox: `0 0 ${periods} 1`, preserveAspectRatio: "none", role: "img", "aria-label": `${title}, by ${by}` }, [
      h("line", { x2: "100%", y1: 0.5, y2: 0.5 }),
      plot.layers.map(([kind, , d]) => h("path", { class: kind, d })),
    ]),
    h("svg", { class: "ticks", "aria-hidden": "true" }, ticks.map(tick)),
  ]);
}

const Section = {
  props: ["number", "section", "charts"],
  setup(props) {
    const open = Vue.ref(false); // a large site has too many rows to make them all
    return () => {
      const { number, section, charts } = props;
      return panel(
        `figures-${number}`,
        section.title,
        [],
        h("dl", { class: "totals" }, section.totals.map(([title, cell]) => h("div", [h("dt", title), h("dd", shown(cell))]))),
        figure(section, charts),
        section.rows.length > 0 &&
          h("details", { onToggle: ({ target }) => (open.value = target.open) }, [
            h("summary", `Each ${charts.by}`),
            open.value && listing(section.title, section.heading, section.rows),
          ]),
      );
    };
  },
};

function figures(charts) {
  const [site, ...shapes] = charts.sections.map((section, number) => h(Section, { key: section.title, number, section, charts }));
  const [title, , rows] = charts.routes;
  return [site, rows.length > 0 && panel("routes", title, [], h("div", { class: "routes" }, [listing(...charts.routes)])), ...shapes];
}

export const Report = {
  setup() {
    const report = useAnswer(() => `report/charts${query()}`, { restMs: REST_MS });
    return () => [
      h(Filters, { names: TIMES }),
      h("div", { class: "report" }, [
        panel(
          "report",
          report.data?.heading ?? "Report",
          [download("HTML", `report.html${query()}`), download("CSV", `report.csv${query()}`)],
          choices(report.data?.tags ?? []),
          trouble(report),
          report.data && h("p", { class: "empty" }, report.data.notes.join(" ")),
        ),
        report.data && figures(report.data),
      ]),
    ];
  },
};
