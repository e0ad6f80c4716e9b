// The address holds all that says what is shown: the view and the filters in its query, and the open person after `#`.
const { shallowReactive } = Vue;

export const route = shallowReactive({ query: {}, person: null });

function read() {
  route.query = Object.fromEntries(new URLSearchParams(location.search));
  route.person = location.hash.match(/^#person-(\d+)$/)?.[1] ?? null;
}

/** The query's text, without what is empty. An array repeats its name. */
export function search(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const text = String(new URLSearchParams(pairs.filter(([, value]) => value)));
  return text && `?${text}`;
}

/** The present address with these changes to its query. */
export const address = (changes) => location.pathname + search({ ...route.query, ...changes });

/** Steps that share a `step`, such as the keys typed into one field, make one entry in the history. */
export function go(url, step = null) {
  history[step && history.state?.step === step ? "replaceState" : "pushState"]({ step }, "", url);
  read();
}

export const personAddress = (person) => `${address({})}#person-${person}`;

/** From one open person to another is no further step, so one press of Back always closes. */
export function openPerson(person) {
  if (route.person === null) return go(personAddress(person), "person");
  history.replaceState(history.state, "", personAddress(person));
  read();
}

export function closePerson() {
  if (route.person === null) return;
  route.person = null;
  if (history.state?.step === "person") history.back();
  else history.replaceState(null, "", address({}));
}

/** A link's attributes, by which a plain click stays on the page and any other is the browser's. */
export const linkTo = (href, follow = () => go(href)) => ({
  href,
  onClick(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    follow();
  },
});

addEventListener("popstate", read);
read();
