// One person's timeline, with the evidence for each visit and the operator's corrections.
import { act, notice, own, tell } from "./acting.js";
import { api, useAnswer } from "./data.js";
import { evidence, percent } from "./evidence.js";
import { staleNotice } from "./health.js";
import { button, clock, count, facts, h, personLink, quiet, recorderLink, span, trouble } from "./parts.js";
import { confirmButton, isCase, parts, pictures, portrait, Suggestions } from "./review.js";
import { closePerson, openPerson, route } from "./route.js";

const { onMounted, ref, watch } = Vue;
const STEP_VISITS = 100;
const PAGE_VISITS = 1000;
const MERGERS = { operator: "an operator said that they are the same", matcher: "the matcher found that they are the same" };
const CORRECTIONS = {
  merge: ({ person, other }) => `Person ${other} was merged into ${person}`,
  split: ({ person, other }) => `Person ${person} was split off from ${other}`,
  confirm: ({ person }) => `A visit was confirmed as person ${person}’s`,
  reject: ({ person }) => `A visit was marked as not person ${person}’s`,
};

/** All visits but the `hidden.value` earliest, oldest first. At first that leaves the latest hundred. */
async function loadJourney(person, hidden, options) {
  const journey = await api(`people/${person}?limit=${STEP_VISITS}`, options);
  hidden.value = Math.min(hidden.value ?? Infinity, Math.max(journey.visits - STEP_VISITS, 0));
  for (let page = journey; page.next && page.next < journey.visits - hidden.value; ) {
    page = await api(`people/${person}?skip=${page.next}&limit=${Math.min(journey.visits - hidden.value - page.next, PAGE_VISITS)}`, options);
    journey.items.push(...page.items);
  }
  // A visit that begins between two requests moves the pages on by one.
  return { ...journey, items: [...new Map(journey.items.map((visit) => [visit.track, visit])).values()].reverse() };
}

function howItCame(visit) {
  const isLinked = Object.keys({ ...visit.cues, ...visit.context }).length > 0;
  const whence = visit.origin ? `from ${visit.origin} after ${span(visit.transit_s)}` : "first seen here";
  return facts(whence, visit.merged_from && `was person ${visit.merged_from} until a merge`, isLinked && `${percent(visit.probability)} sure`, visit.confirmed && "confirmed");
}

function remedies(person, visit, journey) {
  const isLast = visit === journey.items.at(-1);
  if (!visit.described) return h("p", { class: "quiet expired" }, "Its description has expired, so it can no longer be corrected.");
  const split = (label, query, what) => button(label, () => act(person, `visits/${visit.track}/wrong?person=${person}${query}`, (made) => `${what} now person ${made.person}, not ${person}.`), { disabled: own.busy > 0 });
  return h("p", { class: "tools" }, [
    confirmButton(person, visit),
    journey.visits > 1 && split("Wrong match", "", `The visit to ${visit.camera} is`),
    visit.origin && !isLast && split("This and all later visits are someone else", "&and_later=true", `The visit to ${visit.camera} and all later ones are`),
  ]);
}

function visitItem(person, visit, journey) {
  const stay = span((Date.parse(visit.ended) - Date.parse(visit.began)) / 1000);
  const isMatched = visit.origin || Object.keys(visit.cues).length > 0;
  return h("li", { key: visit.track, "data-track": visit.track }, [
    h("p", { class: "line" }, [clock(visit.began), h("strong", visit.camera), `for ${stay}`, recorderLink(visit.recording)]),
    h("p", { class: "quiet" }, howItCame(visit)),
    pictures(visit),
    parts(person, visit),
    evidence(visit),
    (isCase() || (isMatched && journey.visits > 1)) && remedies(person, visit, journey),
  ]);
}

function correctionItem(person, correction) {
  const words = CORRECTIONS[correction.kind](correction);
  const undo = () => act(person, `corrections/${correction.number}`, () => `Undone: ${words.toLowerCase()}.`, "DELETE");
  const other = correction.person === person ? correction.other : correction.person;
  return h("li", { key: correction.number }, [h("span", words), correction.kind === "split" && personLink(other), button("Undo", undo, { disabled: own.busy > 0 })]);
}

function mergeForm(person) {
  async function onSubmit(event) {
    event.preventDefault();
    const other = event.target.other.value;
    if (await act(person, `people/${person}/merge?other=${other}`, () => `Person ${other} is now person ${person}.`)) event.target.reset();
  }
  const field = h("input", { id: "merge-other", name: "other", type: "number", min: 1, required: true });
  return h("form", { class: "tools", onSubmit }, [h("label", { for: "merge-other" }, "The same as person"), field, h("button", { disabled: own.busy > 0 }, "Merge")]);
}

/** What has happened to the person between two looks, beyond new visits. */
function newsOf(person, before, now) {
  if (!now) return `Person ${person} has just been erased by someone else, or has expired.`;
  const numbers = (journey) => journey.corrections.map(({ number }) => number);
  const made = now.corrections.find(({ number }) => !numbers(before).includes(number));
  if (made) return `Someone else has just made a change. ${CORRECTIONS[made.kind](made)}.`;
  const kept = new Set(now.items.flatMap((visit) => visit.tracks));
  const lost = before.items.filter((visit) => !visit.tracks.some((track) => kept.has(track))).length;
  if (lost) return `${count(lost, "visit")} of person ${person} ${lost === 1 ? "has" : "have"} just been given to another, erased, or expired.`;
  return numbers(before).some((number) => !numbers(now).includes(number)) && `A correction of person ${person} has just been undone, or has expired.`;
}

const Journey = {
  props: ["person"],
  setup({ person }) {
    const [hidden, wanted, erased] = [{ value: null }, ref(0), ref(false)];
    const load = async (_, options) => {
      const acts = own.busy ? null : own.acts; // an answer that may show our own change is no news
      const journey = await loadJourney(person, hidden, options).catch((error) => ([404, 422].includes(error.status) ? null : Promise.reject(error)));
      return { journey, acts };
    };
    const answer = useAnswer(() => `${person} ${wanted.value}`, { load });

    watch(
      () => answer.data,
      (now, before) => {
        const { became, visits } = now?.journey ?? {};
        if (became && !visits) {
          tell(became.person, `Person ${person} is now person ${became.person}: ${MERGERS[became.by]}.`);
          return openPerson(became.person);
        }
        const isOthers = before?.journey && now && !own.busy && before.acts === own.acts && now.acts === own.acts;
        const news = isOthers && newsOf(person, before.journey, now.journey);
        if (news) tell(person, news);
      },
    );

    async function erase() {
      if (!confirm(`Erase all that is stored of person ${person}? This cannot be undone.`)) return;
      erased.value = Boolean(await act(person, `people/${person}`, () => `Person ${person} was erased.`, "DELETE"));
    }
    function showEarlier() {
      hidden.value = Math.max(hidden.value - Math.max(STEP_VISITS, answer.data.journey.items.length), 0);
      wanted.value += 1;
    }

    return () => {
      const journey = erased.value ? null : answer.data?.journey;
      if (!journey) return (!erased.value && trouble(answer)) || h("p", { class: "empty" }, "Nothing is stored of this person.");
      const { became, items, visits, corrections } = journey;
      return h("div", [
        visits > items.length && button(`Earlier visits (${visits - items.length})`, showEarlier, { class: "earlier" }),
        h("ol", { id: "visits" }, items.map((visit) => visitItem(person, visit, journey))),
        became && h("p", { class: "line became" }, [quiet(`Later visits are under another number, since ${MERGERS[became.by]}:`), personLink(became.person)]),
        isCase() && visits > 0 && h(Suggestions, { person }),
        h("ul", { id: "corrections" }, corrections.map((correction) => correctionItem(person, correction))),
        h("div", { class: "remedies" }, [mergeForm(person), button("Erase this person", erase, { class: "danger", disabled: own.busy > 0 })]),
      ]);
    };
  },
};

export const PersonDialog = {
  setup() {
    const dialog = ref(null);
    onMounted(() => watch(() => route.person !== null, (open) => (open ? dialog.value.showModal() : dialog.value.close()), { immediate: true, flush: "post" }));
    // Its own `close` event comes late, by when another person may be open.
    const onCancel = (event) => (event.preventDefault(), closePerson());
    return () => {
      const person = route.person === null ? null : Number(route.person);
      return h("dialog", { id: "journey", ref: dialog, "aria-labelledby": "journey-title", onCancel }, person === null ? [] : [
        h("div", { class: "top" }, [
          h("div", { class: "heading" }, [h("h2", { id: "journey-title", class: "who" }, [portrait(person), `Person ${route.person}`]), button("Close", closePerson)]),
          staleNotice(),
          h("p", { id: "journey-note", role: "status", class: { problem: notice.failed } }, notice.person === person ? notice.text : ""),
        ]),
        h(Journey, { key: person, person }),
      ]);
    };
  },
};
