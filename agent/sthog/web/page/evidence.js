// Why a visit was given to its person: each part's natural-log odds, which add up to the probability's.
import { h } from "./parts.js";

const LEAST_SCALE_LOG_ODDS = 4;
const NEGLIGIBLE_LOG_ODDS = 0.05;
const NAMES = {
  prior: "being anyone known",
  time: "time of the walk",
  place: "place",
  rivals: "other candidates",
  rest: "time, place and others",
};

export const percent = (probability) => `${Math.min(Math.round(100 * probability), 99)}%`;

export function evidence({ cues, context }) {
  const shown = Object.entries(context).filter(([part, odds]) => part !== "rivals" || Math.abs(odds) >= NEGLIGIBLE_LOG_ODDS);
  const parts = [...Object.entries(cues), ...shown.map(([part, odds]) => [NAMES[part] ?? part, odds])];
  const most = Math.max(LEAST_SCALE_LOG_ODDS, ...parts.map(([, odds]) => Math.abs(odds)));
  return parts.map(([name, odds]) => {
    const bar = h("span", { class: ["bar", { against: odds < 0 }], style: { width: `${(100 * Math.abs(odds)) / most}%` } });
    const words = Math.abs(odds) < NEGLIGIBLE_LOG_ODDS ? "no weight" : `${odds < 0 ? "against" : "for"} ${Math.abs(odds).toFixed(1)}`;
    return h("div", { key: name, class: "cue" }, [h("span", name), h("span", [bar]), h("span", words)]);
  });
}
