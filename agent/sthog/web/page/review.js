// What only a case has: its recordings, pictures from them, and suggestions to confirm or reject.
import { act, own } from "./acting.js";
import { api, site, useAnswer } from "./data.js";
import { percent } from "./evidence.js";
import { button, clock, h, panel, personLink, quiet, sentence, span, trouble } from "./parts.js";

const { onBeforeUnmount, onMounted, ref, watch } = Vue;
const PICTURES_AT_ONCE = 2; // each is decoded on demand, and the browser's other connections must stay free
const STEP_SUGGESTIONS = 5;
const MOST_SUGGESTIONS = 100;
const RECORDINGS_REST_MS = 10_000;

export const isCase = () => !site.state.matcher;

const waiting = [];
let loading = 0;

/** `load` gives a promise. Those that came into view last go first, from the top: the user is looking at them. */
function inTurn(load, seenAt) {
  if (load) waiting.push({ load, seenAt });
  if (loading >= PICTURES_AT_ONCE || !waiting.length) return;
  loading += 1;
  waiting.sort((a, b) => b.seenAt - a.seenAt).shift().load().finally(() => ((loading -= 1), inTurn()));
}

/** A picture that fails does not say why, but the API does. */
const whyNot = (path) => api(path).then(() => "it cannot be shown", (error) => error.message);

/** Loads once it is scrolled to. */
const Thumbnail = {
  props: ["path", "alt"],
  emits: ["fault"],
  setup(props, { emit }) {
    const image = ref(null);
    function load() {
      if (!image.value) return Promise.resolve();
      image.value.src = `api/${props.path}`;
      return image.value.decode().catch(async () => emit("fault", await whyNot(props.path)));
    }
    const watcher = new IntersectionObserver((seen) => seen.some((each) => each.isIntersecting) && (watcher.disconnect(), inTurn(load, seen.at(-1).time)));
    onMounted(() => watcher.observe(image.value));
    onBeforeUnmount(() => watcher.disconnect());
    return () => h("img", { ref: image, class: "thumbnail", alt: props.alt });
  },
};

export const portrait = (person) => isCase() && h(Thumbnail, { key: person, path: `people/${person}/thumbnail.jpg`, alt: "" });

/** A visit's thumbnail, which plays its clip. */
const Pictures = {
  props: ["track", "camera"],
  setup(props) {
    const [playing, clip, fault] = [ref(false), ref(null), ref(null)];
    // It is fetched whole, since a browser would ask for it in ranges, and each would be encoded anew.
    const load = () => api(`visits/${props.track}/clip.mp4`).then((video) => (clip.value = URL.createObjectURL(video)), (error) => (fault.value = error.message));
    watch(playing, load, { once: true });
    onBeforeUnmount(() => clip.value && URL.revokeObjectURL(clip.value));
    return () => {
      if (fault.value) return h("p", { class: "problem" }, sentence(fault.value));
      const thumbnail = h(Thumbnail, { path: `visits/${props.track}/thumbnail.jpg`, alt: "", onFault: (why) => (fault.value = why) });
      return h("div", { class: "pictures" }, [
        button([thumbnail, playing.value ? "Hide clip" : "Play clip"], () => (playing.value = !playing.value)),
        playing.value && !clip.value && quiet("Reading the recording…"),
        playing.value && clip.value && h("video", { src: clip.value, autoplay: true, loop: true, muted: true, controls: true, "aria-label": `The visit to ${props.camera}` }),
      ]);
    };
  },
};

export const pictures = ({ track, camera }) => isCase() && h(Pictures, { key: track, track, camera });

/** A visit is joined from tracks, and one of someone else would stay sharp in a hand-over. */
export function parts(person, { tracks, camera, described }) {
  if (!isCase() || tracks.length < 2) return null;
  const remove = (track) => act(person, `tracks/${track}/wrong`, (made) => `That part of the visit to ${camera} is now person ${made.person}, not ${person}.`);
  const part = (track, place) =>
    h("div", { key: track }, [
      h(Thumbnail, { path: `tracks/${track}/thumbnail.jpg`, alt: `Part ${place + 1}` }),
      described && button("Not them", () => remove(track), { disabled: own.busy > 0 }),
    ]);
  return h("details", { class: "parts" }, [h("summary", `Check its ${tracks.length} parts`), h("div", { class: "pictures" }, tracks.map(part))]);
}

const answerButton = (label, person, visit, answer, words) =>
  button(label, () => act(person, `people/${person}/${answer}/${visit.track}`, () => `The visit to ${visit.camera} ${words} person ${person}’s.`), { disabled: own.busy > 0 });

export const confirmButton = (person, visit) => isCase() && !visit.confirmed && answerButton("Confirm", person, visit, "confirm", "is confirmed as");

function suggestionItem(person, visit) {
  const stay = span((Date.parse(visit.ended) - Date.parse(visit.began)) / 1000);
  const merge = () => act(person, `people/${person}/merge?other=${visit.person}`, () => `Person ${visit.person} is now person ${person}.`);
  return h("li", { key: visit.track, "data-track": visit.track }, [
    h("p", { class: "line" }, [clock(visit.began), h("strong", visit.camera), `for ${stay}`]),
    h("p", { class: "line" }, [quiet(`${visit.probability < 0.01 ? "Under 1%" : percent(visit.probability)} likely; now`), personLink(visit.person)]),
    visit.beside && h("p", { class: "quiet" }, `In view beside the one taken for person ${person}, whose place it takes if you confirm it.`),
    pictures(visit),
    h("p", { class: "tools" }, [
      confirmButton(person, visit),
      answerButton("Reject", person, visit, "reject", "is not"),
      visit.person && !visit.beside && button(`All of person ${visit.person} is this person`, merge, { disabled: own.busy > 0 }),
    ]),
  ]);
}

export const Suggestions = {
  props: ["person"],
  setup({ person }) {
    const most = ref(STEP_SUGGESTIONS);
    const answer = useAnswer(() => `people/${person}/findings?most=${most.value}`);
    return () => {
      const others = answer.data?.suggestions;
      const hasMore = others?.length >= most.value && most.value < MOST_SUGGESTIONS;
      return h("div", { id: "suggestions" }, [
        h("h3", "May be this person too"),
        trouble(answer) || h("ol", others.map((visit) => suggestionItem(person, visit))),
        others?.length === 0 && h("p", { class: "empty" }, "No other visit is left to suggest."),
        hasMore && button("More suggestions", () => (most.value += STEP_SUGGESTIONS), { class: "more" }),
        h("p", { class: "quiet hand-over" }, ["To hand the journey over: ", h("code", `sthog find CASE --person ${person} --out FOLDER`)]),
      ]);
    };
  },
};

export const Recordings = {
  setup() {
    const answer = useAnswer(() => "recordings", { restMs: RECORDINGS_REST_MS });
    const cameraItem = ([whole, ...gaps]) => (gaps.length ? h("details", [h("summary", whole), gaps.map((gap) => h("p", { class: "quiet" }, gap))]) : h("p", whole));
    return () =>
      panel("recordings", "Recordings", [], trouble(answer) || [
        answer.data.cameras.map(cameraItem),
        answer.data.problems.map((problem) => h("p", { class: "problem" }, sentence(problem))),
      ]);
  },
};
