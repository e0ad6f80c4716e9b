// An operator's changes, and the notice of how each went. A notice belongs to one person, and names them.
import { change } from "./data.js";
import { sentence } from "./parts.js";

export const notice = Vue.shallowReactive({ person: null, text: "", failed: false });

/** What this page itself is doing and has done, so that it is not reported as someone else's. */
export const own = Vue.shallowReactive({ busy: 0, acts: 0 });

export const tell = (person, text, failed = false) => Object.assign(notice, { person: Number(person), text, failed });

/** `done` words the result. Gives that result, or null if the change was refused. */
export async function act(person, path, done, method = "POST") {
  own.busy += 1;
  try {
    const result = await change(path, method);
    tell(person, done(result));
    return result;
  } catch (error) {
    const outcome = error.status ? `Person ${person} is unchanged.` : `The change to person ${person} may not have been made.`;
    tell(person, `${outcome} ${sentence(error.message)}`, true);
    return null;
  } finally {
    own.busy -= 1;
    own.acts += 1;
  }
}
