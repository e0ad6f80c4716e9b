// The cameras on a grid, linked ones near each other, and the walks between them.
import { site, useAnswer } from "./data.js";
import { Filters, filterAddress, filters } from "./filters.js";
import { stateOf } from "./health.js";
import { button, count, download, facts, h, panel, quiet, span, trouble } from "./parts.js";
import { linkTo, search } from "./route.js";

const FILTERS = ["camera", "since", "until", "person"];
const REST_MS = 3000; // the counts take the store the longest
const BOX_WIDTH_PX = 124;
const GAP_PX = { across: 72, down: 48 };
const LINE_PX = 17;
const LETTERS_A_LINE = 11;
const PARTING_PX = 11; // of the two directions' arrows from the middle
const ROWS_AT_FIRST = 20;

/** Where each camera's box is, in pixels. All are as tall as the longest name needs. */
function geometry(cells, picked) {
  const longest = Math.max(0, ...cells.map(({ camera }) => camera.length));
  const box = { width: BOX_WIDTH_PX, height: 14 + LINE_PX * (Math.ceil(longest / LETTERS_A_LINE) + (picked ? 2 : 1)) };
  const [across, down] = [box.width + GAP_PX.across, box.height + GAP_PX.down];
  const corners = new Map(cells.map(({ camera, column, row }) => [camera, { x: column * across, y: row * down }]));
  const extent = (axis, side) => Math.max(0, ...[...corners.values()].map((corner) => corner[axis] + side));
  return { box, corners, width: extent("x", box.width), height: extent("y", box.height) };
}

/** From the edge of one box to the edge of the other, on its own side of the way. */
function arrow(link, { box, corners }, busiest, labelled) {
  const [from, to] = [link.origin, link.camera].map((name) => corners.get(name));
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const [dx, dy] = [(to.x - from.x) / length, (to.y - from.y) / length];
  const inside = Math.min(box.width / 2 / Math.abs(dx), box.height / 2 / Math.abs(dy));
  const at = (along, aside) => ({ x: from.x + box.width / 2 + dx * along - dy * aside, y: from.y + box.height / 2 + dy * along + dx * aside });
  const [start, end] = [at(inside, PARTING_PX), at(length - inside - 12, PARTING_PX)];
  const label = at(inside + (length - 2 * inside) * 0.36, PARTING_PX + 10 + 12 * Math.abs(dy));
  const line = { x1: start.x, y1: start.y, x2: end.x, y2: end.y, "stroke-width": 1.2 + (3 * link.count) / busiest, "marker-end": "url(#tip)" };
  return h("g", { key: `${link.origin}/${link.camera}` }, [h("line", line), labelled && h("text", label, link.count.toLocaleString())]);
}

function cameraBox({ camera, arrivals }, { box, corners }, links, picked) {
  const walks = (origin, target) => links.find((link) => link.origin === origin && link.camera === target)?.count ?? 0;
  const [sent, got] = [walks(camera, picked), walks(picked, camera)];
  const isLinked = picked && camera !== picked && sent + got > 0;
  const lines = isLinked ? [`${got.toLocaleString()} came`, `${sent.toLocaleString()} went`] : [(!picked || camera === picked) && count(arrivals, "arrival")];
  const { x, y } = corners.get(camera);
  const state = site.state.matcher && stateOf(site.state.cameras.find(({ name }) => name === camera));
  return h(
    "a",
    {
      ...linkTo(filterAddress({ camera: camera === picked ? null : camera })),
      key: camera,
      class: ["camera", state, { picked: camera === picked, aside: picked && camera !== picked && !isLinked }],
      style: { left: `${x}px`, top: `${y}px`, width: `${box.width}px`, height: `${box.height}px` },
      title: state || null,
      "aria-current": camera === picked ? "true" : null,
    },
    [h("strong", camera), lines.filter(Boolean).map(quiet)],
  );
}

function diagram({ cells, links, left_out: leftOut }, picked) {
  const shape = geometry(cells, picked);
  const drawable = links.filter((link) => link.origin !== link.camera && shape.corners.has(link.origin) && shape.corners.has(link.camera));
  const drawn = drawable.filter((link) => picked || link.main);
  const cell = new Map(cells.map((each) => [each.camera, each]));
  const steps = ({ origin, camera }) => Math.abs(cell.get(origin).column - cell.get(camera).column) + Math.abs(cell.get(origin).row - cell.get(camera).row);
  const tip = { id: "tip", viewBox: "0 0 10 10", refX: 1, refY: 5, orient: "auto", markerUnits: "userSpaceOnUse", markerWidth: 11, markerHeight: 11 };
  const hint = picked ? `In each box: how many came there from ${picked}, and went from there to it.` : facts(drawn.length < drawable.length && "Only the main routes are drawn", "Pick a camera to see all its walks");
  return [
    h("p", { class: "quiet" }, facts(hint, leftOut > 0 && `${count(leftOut, "quieter camera")} left out`)),
    h("div", { class: "scroller" }, [
      h("div", { id: "map", style: { width: `${shape.width}px`, height: `${shape.height}px` } }, [
        h("svg", { width: shape.width, height: shape.height, "aria-hidden": "true" }, [
          h("marker", tip, [h("polygon", { points: "0,0 10,5 0,10" })]),
          // Only the gap between neighbours is sure to have room for a count.
          drawn.map((link) => arrow(link, shape, drawn[0].count, !picked && steps(link) === 1)),
        ]),
        cells.map((each) => cameraBox(each, shape, links, picked)),
      ]),
    ]),
  ];
}

function linkRow(link) {
  const usually = link.median_transit_s === null ? "" : `, usually ${span(link.median_transit_s)}`;
  return h("li", { key: `${link.origin}/${link.camera}` }, [h("span", `${link.origin} → ${link.camera}`), quiet(count(link.count, "walk") + usually)]);
}

export const WalkMap = {
  setup() {
    const query = () => search(filters(FILTERS));
    const map = useAnswer(() => `map${query()}`, { restMs: REST_MS });
    const rows = Vue.ref(ROWS_AT_FIRST);
    return () => {
      const links = map.data?.links ?? [];
      const picked = map.data?.camera; // the one that this answer is about
      return [
        h(Filters, { names: FILTERS }),
        panel("map", "Where people go", [], trouble(map), map.data?.cells.length > 0 && diagram(map.data, picked)),
        panel(
          "links",
          "Walks",
          [download("Excel", `counts.xlsx${query()}`), download("CSV", `counts.csv${query()}`)],
          h("ul", { id: "links" }, links.slice(0, rows.value).map(linkRow)),
          map.data && !links.length && h("p", { class: "empty" }, "Walks appear as people are matched from one camera to another."),
          links.length > rows.value && button("More walks", () => (rows.value *= 4), { class: "more" }),
        ),
      ];
    };
  },
};
