// A list that follows the newest, a page at a time, and holds still while someone is using it.
import { site, useAnswer } from "./data.js";
import { isFiltered } from "./filters.js";
import { button, h, panel, trouble } from "./parts.js";
import { address, go, route, search } from "./route.js";

const { ref, watch } = Vue;

function isInUse(list) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && selection.containsNode(list, true);
  const scrolled = list.scrollTop > 0 || list.getBoundingClientRect().top < 0;
  return selected || scrolled || Boolean(list.querySelector(":focus-visible, a:hover"));
}

export const PagedList = {
  // `cursor` names the page in the address, `numberOf` gives an item's place in the order, and `item` draws it.
  props: ["id", "title", "query", "cursor", "numberOf", "item", "empty", "tools"],
  setup(props) {
    const list = ref(null);
    const heldBefore = ref(null);
    const paged = () => route.query[props.cursor];
    const question = () => props.id + search({ ...props.query, before: paged() });
    const page = useAnswer(() => props.id + search({ ...props.query, before: paged() ?? heldBefore.value }));
    const newest = useAnswer(() => heldBefore.value && props.id + search({ ...props.query, limit: 1 }));

    function release() {
      heldBefore.value = null;
      list.value?.scrollTo(0, 0);
    }
    function turnTo(before) {
      release();
      if (String(before) !== String(paged() ?? null)) go(address({ [props.cursor]: before }));
      if (list.value.getBoundingClientRect().top < 0) list.value.parentNode.scrollIntoView();
    }
    watch(question, release);
    // Before each new answer is asked for. A held page is still asked for, so what is erased leaves it.
    watch(
      () => site.state,
      () => {
        const first = page.path === question() && page.data?.items[0];
        if (!isInUse(list.value)) heldBefore.value = null;
        else if (first) heldBefore.value ??= props.numberOf(first) + 1;
      },
      { flush: "sync" },
    );

    return () => {
      const [items, top] = [page.data?.items ?? [], newest.data?.items[0]];
      const behind = paged() || (heldBefore.value && top && props.numberOf(top) >= heldBefore.value);
      return panel(
        props.id,
        props.title,
        [button("Newest", () => turnTo(null), { class: { newest: true, idle: !behind } }), props.tools],
        trouble(page),
        h("ol", { id: props.id, ref: list, class: "rows", tabindex: items.length ? 0 : null, "aria-label": props.title }, items.map((each) => h(props.item(each), { key: props.numberOf(each) }))),
        page.data && !items.length && h("p", { class: "empty" }, isFiltered() || paged() ? "Nothing is stored that fits." : props.empty),
        page.data?.next && button(`Older ${props.id}`, () => turnTo(page.data.next), { class: "more" }),
      );
    };
  },
};
