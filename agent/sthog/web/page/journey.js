// One person's timeline, with the evidence for each match and the operator's two remedies.
import { api, byId, clock, draw, html, recorderLink, span } from "./parts.js";

const dialog = byId("journey");
const shownPerson = () => location.hash.match(/^#person-(\d+)$/)?.[1];

async function act(question, path, method, done) {
  if (!confirm(question)) return;
  try {
    byId("journey-note").textContent = done(await api(path, method));
  } catch (error) {
    byId("journey-note").textContent = `Not done: ${error.message}.`;
  }
}

function evidence(cues) {
  const most = Math.max(4, ...Object.values(cues).map(Math.abs));
  return Object.entries(cues).map(([cue, odds]) => {
    const bar = html("span", { class: odds < 0 ? "bar against" : "bar" });
    bar.style.width = `${(100 * Math.abs(odds)) / most}%`;
    const words = `${odds < 0 ? "against" : "for"} ${Math.abs(odds).toFixed(1)}`;
    return html("div", { class: "cue" }, html("span", {}, cue), html("span", {}, bar), html("span", {}, words));
  });
}

function visitItem(visit, templates, correctable) {
  const stay = span((Date.parse(visit.ended) - Date.parse(visit.began)) / 1000);
  const sure = `${Math.min(Math.round(100 * visit.probability), 99)}% sure`;
  const matched = visit.origin || Object.keys(visit.cues).length > 0;
  const how = visit.origin ? `from ${visit.origin} after ${span(visit.transit_s)}` : "joined to another visit";
  const split = () =>
    act(`Is this visit to ${visit.camera} someone else?`, `visits/${visit.track}/wrong`, "POST", ({ person }) => `That visit is now person ${person}.`);
  return html(
    "li",
    { "data-track": visit.track },
    html("p", {}, clock(visit.began), html("strong", {}, visit.camera), `for ${stay}`, recorderLink(templates, visit.camera, visit.began)),
    html("p", { class: "quiet" }, matched ? `${how}, ${sure}` : "first seen here"),
    ...evidence(visit.cues),
    matched && correctable && html("button", { onclick: split }, "Wrong match"),
  );
}

export async function showJourney(templates) {
  const person = shownPerson();
  if (!person) return dialog.close();
  const page = await api(`people/${person}`).catch((error) => (error.status === 404 ? { items: [] } : Promise.reject(error)));
  if (person !== shownPerson()) return;
  byId("journey-title").textContent = `Person ${person}${page.next ? ": the last 100 visits" : ""}`;
  byId("erase").hidden = !page.items.length;
  draw(byId("visits"), page.items, (visits) => [...visits].reverse().map((visit) => visitItem(visit, templates, visits.length > 1)));
  if (!dialog.open) dialog.showModal();
}

byId("close").onclick = () => dialog.close();
byId("erase").onclick = () =>
  act(`Erase all that is stored of person ${shownPerson()}? This cannot be undone.`, `people/${shownPerson()}`, "DELETE", () => "Erased.");
dialog.onclose = () => {
  history.replaceState(null, "", location.pathname);
  byId("journey-note").textContent = "";
};
