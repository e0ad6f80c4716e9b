// Asks the API, and keeps the answers fresh.
const { onScopeDispose, ref, shallowReactive, watch } = Vue;

const PULSE_MS = 1000;
const SITE_PATIENCE_MS = 5000;
const PATIENCE_MS = 40_000; // longer than the matcher lets a correction wait

export async function api(path, { method = "GET", signal = AbortSignal.timeout(PATIENCE_MS) } = {}) {
  // The origin leaves out a user and password typed into the address, which fetch would refuse.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const response = await fetch(url, { method, signal, headers: { "X-Sthog": "1" } }).catch(() => {
    throw new Error("the matcher does not answer");
  });
  if (response.ok && response.headers.get("Content-Type") === "video/mp4") return response.blob();
  const body = await response.json().catch(() => ({ detail: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(body.detail), { status: response.status });
  return body;
}

/** `state` is the last answer of /api/site. While none comes, `silentSince` is when that one did. */
export const site = shallowReactive({ state: null, silentSince: null });
const pulse = ref(0);
const changesMade = ref(0);

export async function keepFresh(answeredAt = new Date().toISOString()) {
  if (!document.hidden) {
    try {
      site.state = await api("site", { signal: AbortSignal.timeout(SITE_PATIENCE_MS) });
      [site.silentSince, answeredAt] = [null, new Date().toISOString()];
      pulse.value += 1;
    } catch {
      site.silentSince = answeredAt;
    }
  }
  setTimeout(keepFresh, PULSE_MS, answeredAt);
}

/** Since when nothing shown can be taken to be current, or null. */
export const staleSince = () => site.silentSince ?? site.state?.matcher?.stale_since ?? null;

/** Makes a change. Answers that were on their way are thrown out, and all is asked for again. */
export async function change(path, method = "POST") {
  try {
    return await api(path, { method });
  } finally {
    changesMade.value += 1;
  }
}

/**
 * Follows the answer to `path()`, for as long as the calling component lives. It asks again when the path changes, and
 * after the store has changed, though at most once in `restMs`. `load` can take the place of one plain request.
 * While there is no path, there is no answer.
 */
export function useAnswer(path, { restMs = 0, load = api } = {}) {
  const answer = shallowReactive({ data: null, error: null, path: null });
  let asking = null;
  let asked = { revision: null, time: 0 };

  async function ask() {
    asking?.abort();
    const [own, wanted] = [(asking = new AbortController()), path()];
    const timer = setTimeout(() => own.abort(), PATIENCE_MS);
    asked = { revision: site.state?.revision, time: performance.now() };
    const outcome = await (wanted ? load(wanted, { signal: own.signal }) : Promise.resolve(null)).then(
      (data) => ({ data, error: null }),
      // What was shown may stay through a hiccup, but not as the answer to another question.
      (error) => ({ error, data: wanted === answer.path && !(error.status < 500) ? answer.data : null }),
    );
    clearTimeout(timer);
    if (asking !== own) return;
    asking = null;
    Object.assign(answer, outcome, { path: wanted });
  }

  watch([path, changesMade], ask, { immediate: true });
  watch(pulse, () => {
    const outdated = site.state.revision !== asked.revision || (answer.error && !(answer.error.status < 500));
    if (outdated && !asking && performance.now() - asked.time >= restMs) ask();
  });
  onScopeDispose(() => {
    asking?.abort();
    asking = null;
  });
  return answer;
}
