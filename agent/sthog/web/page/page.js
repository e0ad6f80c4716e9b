// The frame around the views.
import { notice } from "./acting.js";
import { keepFresh, site, staleSince } from "./data.js";
import { Notices, summary } from "./health.js";
import { PersonDialog } from "./journey.js";
import { WalkMap } from "./map.js";
import { Overview } from "./overview.js";
import { button, h } from "./parts.js";
import { Report } from "./report.js";
import { address, linkTo, route } from "./route.js";

// By the address's `view`. One that a site cannot offer says so with `offered: (state) => false`.
const VIEWS = [
  { name: undefined, title: "Overview", component: Overview },
  { name: "map", title: "Map", component: WalkMap },
  { name: "report", title: "Report", component: Report },
];

const Page = {
  setup() {
    Vue.watchEffect(() => (document.title = [staleSince() && "Out of date", "sthog", site.state?.site].filter(Boolean).join(" · ")));
    // A notice that has been read goes with its person. One that comes after they were closed shows on the page.
    Vue.watch(() => route.person, (_, before) => Number(before) === notice.person && (notice.text = ""));
    return () => {
      const views = site.state ? VIEWS.filter(({ offered }) => offered?.(site.state) ?? true) : [];
      const view = views.find(({ name }) => name === route.query.view) ?? views[0];
      const tab = (each) => h("a", { ...linkTo(address({ view: each.name })), "aria-current": each === view ? "page" : null }, each.title);
      const late = notice.text && Number(route.person) !== notice.person;
      return [
        h("header", [
          h("h1", ["sthog ", h("span", { id: "site" }, site.state?.site)]),
          h("nav", views.map(tab)),
          h("p", { id: "summary" }, summary()),
        ]),
        h("aside", { class: "notices", "aria-label": "Notices" }, [
          h(Notices),
          h("p", { id: "note", role: "status", class: { problem: notice.failed } }, late ? [h("span", notice.text), button("Dismiss", () => (notice.text = ""))] : []),
        ]),
        h("main", { class: { stale: staleSince() } }, [view && h(view.component)]),
        site.state && [h("footer", { class: "quiet" }, `Times are in ${site.state.timezone}.`), h(PersonDialog)],
      ];
    };
  },
};

Vue.createApp(Page).mount("#page");
keepFresh();
