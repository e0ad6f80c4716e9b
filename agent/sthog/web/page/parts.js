// Small pieces that the views share. Names reach the page only as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.addEventListener("click", value);
    else node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Redrawing what has not changed would take away the focus, a selection or a click in progress.
const drawn = new WeakMap();
export function draw(node, data, make) {
  const state = JSON.stringify(data);
  if (drawn.get(node) !== state) node.replaceChildren(...make(data));
  drawn.set(node, state);
}

export async function api(path, method = "GET") {
  // The origin leaves out a user and password typed into the address, which fetch would refuse.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const response = await fetch(url, { method, headers: { "X-Sthog": "1" } });
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.detail), { status: response.status });
  return body;
}

export const count = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;

export function span(seconds) {
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function clock(at) {
  const date = new Date(at);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  const time = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
  return html("time", { datetime: at }, date.toLocaleString([], { ...day, ...time }));
}

export function personLink(person) {
  if (!person) return html("span", { class: "person nobody" }, "?");
  const link = html("a", { class: "person", href: `#person-${person}`, "aria-label": `Person ${person}` }, person);
  link.style.setProperty("--hue", (person * 137.5) % 360);
  return link;
}

export function recorderLink(templates, camera, at) {
  const template = templates[Object.hasOwn(templates, camera) ? camera : "*"];
  if (!template) return null;
  const values = { camera, time: at, unix: Math.floor(Date.parse(at) / 1000) };
  const href = template.replace(/\{(camera|time|unix)\}/g, (_, name) => encodeURIComponent(values[name]));
  return html("a", { class: "recorder", href, target: "_blank", rel: "noopener" }, "Recording");
}
