// What is wrong, since when, and each camera's state.
import { site, staleSince } from "./data.js";
import { count, facts, h, sentence, timeText } from "./parts.js";

const MOST_NAMED_CAMERAS = 3;
const MOST_UNFOLDED_CAMERAS = 12;
const BACKLOG_PACKETS = 3;
const FAILING_STATES = ["offline", "down", "degraded"]; // the worst first

export function stateOf(camera) {
  if (!camera || staleSince()) return "unknown";
  return camera.status === "online" ? (camera.health?.state ?? "starting") : camera.status;
}

const ownHealth = (camera) => (camera.status === "online" && camera.health && !camera.health.silent ? camera.health : null);

function sinceText(camera) {
  const heard = !ownHealth(camera) && camera.last_heard;
  if (heard) return `last heard at ${timeText(heard)}`;
  return camera.since ? `since ${timeText(camera.since)}` : "since before the matcher started";
}

function cameraNotice(camera) {
  const cause = ownHealth(camera)?.problems[0];
  return `Camera ${camera.name} is ${stateOf(camera)}, ${sinceText(camera)}${cause ? `: ${cause}` : ""}.`;
}

function notices() {
  if (site.silentSince) return [`The matcher does not answer. What you see is as it was at ${timeText(site.silentSince)}.`];
  if (!site.state) return [];
  const [{ matcher, cameras }, stale] = [site.state, staleSince()];
  const failing = FAILING_STATES.flatMap((state) => cameras.filter((camera) => stateOf(camera) === state));
  const unnamed = failing.length - MOST_NAMED_CAMERAS;
  return [
    stale && `Nothing new has come since ${timeText(stale)}. What you see may be out of date.`,
    ...(matcher?.problems ?? []).map(sentence),
    ...failing.slice(0, MOST_NAMED_CAMERAS).map(cameraNotice),
    unnamed > 0 && `${count(unnamed, "more camera is", "more cameras are")} in trouble.`,
  ].filter(Boolean);
}

const lines = (texts) => texts.map((text) => h("p", { key: text }, text));
export const Notices = () => h("div", { id: "problems", class: "problems", role: "alert" }, lines(notices()));
export const staleNotice = () => staleSince() && h("div", { class: "problems" }, lines(notices().slice(0, 1)));

export function summary() {
  if (!site.state) return "Connecting…";
  const { matcher, cameras } = site.state;
  if (staleSince()) return "Out of date";
  if (!matcher) return "";
  const working = cameras.filter((camera) => stateOf(camera) === "ok").length;
  return `${count(matcher.people_present, "person", "people")} present · ${working} of ${count(cameras.length, "camera")} ok`;
}

function cameraItem(camera) {
  const [state, health] = [stateOf(camera), !staleSince() && ownHealth(camera)];
  const readings = health && [`${health.people} in view`, `${health.fps} fps`, health.outbox_depth > BACKLOG_PACKETS && `${health.outbox_depth} waiting`, health.temperature_c && `${Math.round(health.temperature_c)} °C`];
  return h("li", { key: camera.name, class: state }, [
    h("p", { class: "line" }, [h("strong", camera.name), h("span", { class: "state" }, state)]),
    h("p", { class: "quiet" }, facts(...(readings || []), !["ok", "unknown"].includes(state) && sinceText(camera))),
    health && health.problems.map((problem) => h("p", { class: "problem" }, problem)),
  ]);
}

export const Cameras = {
  setup() {
    const open = site.state.cameras.length <= MOST_UNFOLDED_CAMERAS;
    return () => {
      const { cameras } = site.state;
      const states = cameras.map(stateOf);
      const tally = [...new Set(states)].sort().map((state) => h("span", { key: state, class: ["state", state] }, `${states.filter((each) => each === state).length} ${state}`));
      return h("details", { id: "cameras-panel", open }, [
        h("summary", [h("h2", "Cameras"), tally]),
        h("ul", { id: "cameras" }, cameras.map(cameraItem)),
        !cameras.length && h("p", { class: "empty" }, "No camera has reported yet. Start an agent, or run sthog doctor on its box."),
      ]);
    };
  },
};
