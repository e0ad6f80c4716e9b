// Asks the API once a second, and draws what has changed.
import { showJourney } from "./journey.js";
import { mapShapes } from "./map.js";
import { api, byId, clock, count, draw, html, personLink, recorderLink, span } from "./parts.js";

const MOST = 1000;
const wanted = { events: 60, people: 24 };
let templates = {};
let linksAsOf = { state: null, time: 0 };
let links = [];

const stateOf = (camera) => (camera.status === "online" ? (camera.health?.state ?? "starting") : camera.status);

function factsOf(camera, health) {
  if (camera.status !== "online") return [camera.status === "offline" ? "lost its connection" : "not running"];
  if (!health || health.silent) return [];
  return [`${health.people} in view`, `${health.fps} fps`, health.outbox_depth > 3 && `${health.outbox_depth} waiting`, health.temperature_c && `${Math.round(health.temperature_c)} °C`];
}

function cameraItem(camera) {
  const health = camera.status === "online" && camera.health;
  const facts = factsOf(camera, health);
  return html(
    "li",
    { class: stateOf(camera) },
    html("p", {}, html("strong", {}, camera.name), html("span", { class: "state" }, stateOf(camera))),
    html("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
    ...(health ? health.problems : []).map((problem) => html("p", { class: "problem" }, problem)),
  );
}

function eventItem({ event }) {
  const words = {
    new: () => "not seen before",
    match: () => (event.from ? `from ${event.from.camera} after ${span(event.transit_s)}` : "seen before"),
    unsure: () => event.reason,
    revised: () => (event.was ? `was person ${event.was}` : "was undecided"),
  }[event.type];
  const notes = [words?.(), event.activity, event.posture, event.late && "late"].filter(Boolean).join(" · ");
  return html(
    "li",
    { class: event.type },
    personLink(event.person),
    html("p", {}, html("span", { class: "type" }, event.type), html("strong", {}, event.camera), html("span", { class: "quiet" }, notes)),
    html("p", { class: "when" }, clock(event.at), recorderLink(templates, event.camera, event.at)),
  );
}

function personItem(person) {
  const facts = `${count(person.visits, "visit")}, ${count(person.cameras, "camera")}`;
  return html("li", {}, personLink(person.person), html("p", {}, facts), html("p", { class: "when" }, clock(person.last)));
}

function linkItem(link) {
  const walk = link.median_transit_s === null ? "" : `, usually ${span(link.median_transit_s)}`;
  return html("li", {}, `${link.origin} → ${link.camera}`, html("span", { class: "quiet" }, count(link.count, "walk") + walk));
}

async function refresh() {
  const paths = ["site", `events?limit=${wanted.events}`, `people?limit=${wanted.people}`];
  const [site, events, people] = await Promise.all(paths.map((path) => api(path)));
  // The counts take the store the longest, so they are asked for only after news, and not too often.
  const state = `${events.items[0]?.number} ${site.erasures}`;
  if (state !== linksAsOf.state && Date.now() - linksAsOf.time > 3000) {
    links = await api("links");
    linksAsOf = { state, time: Date.now() };
  }
  templates = site.recorder_links;
  const states = Object.fromEntries(site.cameras.map((camera) => [camera.name, stateOf(camera)]));
  const working = Object.values(states).filter((state) => state === "ok").length;
  const shown = events.items.filter(({ event }) => byId("all-events").checked || event.type !== "left");
  document.title = `sthog · ${site.site}`;
  byId("site").textContent = site.site;
  byId("summary").textContent = `${count(site.matcher.people_present, "person", "people")} present · ${working} of ${count(site.cameras.length, "camera")} ok`;
  draw(byId("problems"), site.matcher.problems, (problems) => problems.map((problem) => html("li", {}, problem)));
  draw(byId("cameras"), site.cameras, (cameras) => cameras.map(cameraItem));
  draw(byId("map"), { states, links }, mapShapes);
  draw(byId("links"), links.slice(0, 8), (busiest) => busiest.map(linkItem));
  draw(byId("events"), shown, (items) => items.map(eventItem));
  draw(byId("people"), people.items, (items) => items.map(personItem));
  byId("map").setAttribute("viewBox", site.cameras.length === 3 ? "-220 -150 440 250" : "-220 -150 440 300");
  byId("map").classList.toggle("unused", !site.cameras.length && !links.length);
  byId("older").hidden = !events.next || wanted.events === MOST;
  byId("more-people").hidden = !people.next || wanted.people === MOST;
  await showJourney(templates);
}

async function keepFresh() {
  try {
    if (!document.hidden) await refresh();
  } catch (error) {
    const problem = error.status ? error.message : "The matcher does not answer. What you see may be out of date.";
    draw(byId("problems"), [problem], () => [html("li", {}, problem)]);
  }
  setTimeout(keepFresh, 1000);
}

const widen = (list) => () => {
  wanted[list] = Math.min(2 * wanted[list], MOST);
  refresh();
};
byId("older").onclick = widen("events");
byId("more-people").onclick = widen("people");
byId("all-events").onchange = refresh;
window.onhashchange = () => showJourney(templates);
keepFresh();
