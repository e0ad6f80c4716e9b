// Small pieces that the views share. Names reach the page only as text, never as markup.
import { site } from "./data.js";
import { linkTo, openPerson, personAddress } from "./route.js";

export const { h } = Vue;

const formats = new Map();
const TIME = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const DAY = { month: "short", day: "numeric" };
const STYLES = { time: TIME, day: { ...DAY, ...TIME }, year: { year: "numeric", ...DAY, ...TIME }, date: { dateStyle: "short" }, "only year": { year: "numeric" } };

function format(style, date) {
  const timeZone = site.state.timezone;
  const key = `${style} ${timeZone}`;
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat([], { ...STYLES[style], timeZone }));
  return formats.get(key).format(date);
}

/** A time in the site's zone, with as much of the date as differs from today's. */
export function timeText(at) {
  const [date, now] = [new Date(at), new Date()];
  if (!site.state) return date.toLocaleTimeString();
  if (format("date", date) === format("date", now)) return format("time", date);
  return format(format("only year", date) === format("only year", now) ? "day" : "year", date);
}

export const clock = (at) => h("time", { datetime: at }, timeText(at));
export const count = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const facts = (...each) => each.filter(Boolean).join(" · ");
export const quiet = (text) => h("span", { class: "quiet" }, text);

export function span(seconds) {
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function personLink(person) {
  if (!person) return h("span", { class: "person nobody", title: "Undecided" }, "?");
  const link = linkTo(personAddress(person), () => openPerson(person));
  return h("a", { ...link, class: "person", style: { "--hue": (person * 137.5) % 360 }, "aria-label": `Person ${person}` }, person);
}

export const recorderLink = (href) => href && h("a", { class: "recorder", href, target: "_blank", rel: "noopener" }, "Recording");
export const button = (label, onClick, more = {}) => h("button", { type: "button", onClick, ...more }, label);
export const download = (label, path) => h("a", { class: "button", href: `api/${path}`, download: "" }, label);

/** A titled part of a view. `tools` stand beside the title. */
export const panel = (id, title, tools, ...content) =>
  h("section", { id: `${id}-panel`, "aria-labelledby": `${id}-title` }, [
    h("div", { class: "heading" }, [h("h2", { id: `${id}-title` }, title), h("div", { class: "tools" }, tools)]),
    ...content,
  ]);

/** Why an answer of `useAnswer` is missing, if it is. That the matcher is silent is said once, at the top. */
export function trouble(answer) {
  if (answer.error?.status) return h("p", { class: "problem", role: "alert" }, sentence(answer.error.message));
  return !answer.data && h("p", { class: "empty" }, "Loading…");
}
