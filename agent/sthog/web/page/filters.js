// The filters that the views share. They live in the address, under the API's own names.
import { site } from "./data.js";
import { button, h } from "./parts.js";
import { address, go, route } from "./route.js";

const NAMES = ["camera", "since", "until", "person", "type"];
const PAGES = { before: null, people_before: null }; // a new question starts from the newest again
export const EVERY_TYPE = "all";

/** The values of these filters, for `search`. */
export const filters = (names) => Object.fromEntries(names.map((name) => [name, route.query[name]]));
export const isFiltered = () => NAMES.some((name) => route.query[name]);
export const filterAddress = (changes) => address({ ...changes, ...PAGES });

const control = (name, kind = "onChange") => ({
  name,
  value: route.query[name] ?? "",
  [kind]: ({ target }) => go(filterAddress({ [name]: target.value }), `filter ${name}`),
});

function choice(name, labels) {
  const chosen = route.query[name];
  const options = chosen && !labels.has(chosen) ? [...labels, [chosen, chosen]] : [...labels];
  return h("select", control(name), options.map(([value, label]) => h("option", { value, key: value }, label)));
}

const plain = (names) => names.map((name) => [name, name]);
// A link may give a time that the browser's own control cannot show, such as one with an offset.
const time = (name) => h("input", { ...control(name), type: /^(\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d)?)?$/.test(route.query[name] ?? "") ? "datetime-local" : "text" });
const FIELDS = {
  camera: () => ["Camera", choice("camera", new Map([["", "All cameras"], ...plain(site.state.camera_names)]))],
  since: () => ["From", time("since")],
  until: () => ["Until", time("until")],
  person: () => ["Person", h("input", { ...control("person", "onInput"), type: "number", min: 1, placeholder: "Any" })],
  type: () => ["Event", choice("type", new Map([["", "All but left"], [EVERY_TYPE, "All"], ...plain(site.state.event_types)]))],
};

export const Filters = {
  props: { names: { default: NAMES } },
  setup: (props) => () =>
    h("form", { id: "filters", role: "search", onSubmit: (event) => event.preventDefault() }, [
      ...props.names.map((name) => {
        const [label, field] = FIELDS[name]();
        return h("div", { key: name, class: ["field", `by-${name}`] }, [h("label", { for: `filter-${name}` }, label), h(field, { id: `filter-${name}` })]);
      }),
      button("Clear", () => go(filterAddress(Object.fromEntries(NAMES.map((name) => [name, null])))), { disabled: !isFiltered() }),
    ]),
};
