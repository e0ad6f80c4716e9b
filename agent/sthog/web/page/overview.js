// The first view: the cameras, the events and the people.
import { site } from "./data.js";
import { EVERY_TYPE, Filters, filters } from "./filters.js";
import { Cameras } from "./health.js";
import { PagedList } from "./list.js";
import { clock, count, download, facts, h, personLink, quiet, recorderLink, span } from "./parts.js";
import { isCase, portrait, Recordings } from "./review.js";
import { route, search } from "./route.js";

const WORDS = {
  new: () => "not seen before",
  match: (event) => (event.from ? `from ${event.from.camera} after ${span(event.transit_s)}` : "seen before"),
  unsure: (event) => event.reason,
  revised: (event) => event.was && `was person ${event.was}`,
  left: (event) => event.timed_out && "the camera fell silent",
  crossed: (event) => `${event.line}, going ${event.direction}`,
  entered: (event) => event.zone,
  exited: (event) => `${event.zone}, after ${span(event.seconds)}`,
  loitering: (event) => `${event.zone}, for ${span(event.seconds)}`,
};

function eventItem({ number, event, recording }) {
  const notes = facts(WORDS[event.type]?.(event), ...(event.tags ?? []), event.activity, event.posture, event.late && "late");
  return h("li", { class: event.type, "data-number": number }, [
    personLink(event.person),
    h("p", { class: "line" }, [h("span", { class: "type" }, event.type), h("strong", event.camera), quiet(notes)]),
    h("p", { class: "when" }, [recorderLink(recording), clock(event.at)]),
  ]);
}

function personItem({ person, visits, cameras, last }) {
  return h("li", [personLink(person), h("p", { class: "who" }, [portrait(person), `${count(visits, "visit")}, ${count(cameras, "camera")}`]), h("p", { class: "when" }, [clock(last)])]);
}

function eventTypes() {
  const { type } = route.query;
  if (!type) return site.state.event_types.filter((each) => each !== "left");
  return type === EVERY_TYPE ? [] : [type];
}

export function Overview() {
  const query = filters(["camera", "since", "until", "person"]);
  return [
    h(isCase() ? Recordings : Cameras),
    h(Filters),
    h("div", { class: "columns" }, [
      h(PagedList, {
        id: "events",
        title: "Events",
        query: { ...query, type: eventTypes() },
        cursor: "before",
        numberOf: (item) => item.number,
        item: eventItem,
        empty: "Nobody has been seen yet.",
      }),
      h(PagedList, {
        id: "people",
        title: "People",
        query,
        cursor: "people_before",
        numberOf: (item) => item.person,
        item: personItem,
        empty: "People get their numbers here as they arrive.",
        tools: [download("Excel", `journeys.xlsx${search(query)}`), download("CSV", `journeys.csv${search(query)}`)],
      }),
    ]),
  ];
}
