// The cameras on a ring, linked ones side by side, with an arrow for each walk.
import { svg, span } from "./parts.js";

const MOST_CAMERAS = 60;
const MOST_LABELS = 12;

function ringOrder(names, links) {
  const order = new Set();
  const visit = (name) => {
    if (order.has(name)) return;
    order.add(name);
    for (const link of links) if (link.origin === name || link.camera === name) [link.origin, link.camera].forEach(visit);
  };
  [...links.map((link) => link.origin), ...names].forEach(visit);
  return [...order].slice(0, MOST_CAMERAS);
}

function arrow(link, [x1, y1], [x2, y2], busiest, labelled) {
  const length = Math.hypot(x2 - x1, y2 - y1);
  const [dx, dy] = [(x2 - x1) / length, (y2 - y1) / length];
  const [bendX, bendY] = [(x1 + x2) / 2 + dy * 0.2 * length, (y1 + y2) / 2 - dx * 0.2 * length];
  const towardsBend = (x, y, by) => {
    const share = by / Math.hypot(bendX - x, bendY - y);
    return `${x + (bendX - x) * share} ${y + (bendY - y) * share}`;
  };
  const words = link.median_transit_s === null ? link.count : `${link.count} · ${span(link.median_transit_s)}`;
  return svg(
    "g",
    {},
    svg("path", {
      d: `M ${towardsBend(x1, y1, 14)} Q ${bendX} ${bendY} ${towardsBend(x2, y2, 22)}`,
      "stroke-width": 1.2 + (3 * link.count) / busiest,
      "marker-end": "url(#tip)",
    }),
    labelled && svg("text", { class: "walk", x: (x1 + x2) / 4 + bendX / 2, y: (y1 + y2) / 4 + bendY / 2 }, words),
  );
}

export function mapShapes({ states, links }) {
  const names = ringOrder(Object.keys(states), links);
  const places = new Map(
    names.map((name, index) => {
      const angle = (2 * Math.PI * index) / names.length - (names.length === 2 ? Math.PI : Math.PI / 2);
      return [name, names.length === 1 ? [0, 0] : [165 * Math.cos(angle), 112 * Math.sin(angle)]];
    }),
  );
  const shown = links.filter((link) => link.origin !== link.camera && places.has(link.origin) && places.has(link.camera));
  const tip = { id: "tip", viewBox: "0 0 10 10", refX: 2, refY: 5, orient: "auto", markerUnits: "userSpaceOnUse" };
  return [
    svg("marker", { ...tip, markerWidth: 11, markerHeight: 11 }, svg("polygon", { points: "0,0 10,5 0,10" })),
    ...shown.map((link, rank) => arrow(link, places.get(link.origin), places.get(link.camera), shown[0].count, rank < MOST_LABELS)),
    ...[...places].map(([name, [x, y]]) =>
      svg(
        "g",
        { class: Object.hasOwn(states, name) ? states[name] : "stopped" },
        svg("circle", { cx: x, cy: y, r: names.length > 20 ? 5 : 10 }, svg("title", {}, name)),
        names.length <= 20 && svg("text", { x, y: y + (y < -1 ? -22 : 24) }, name.length > 14 ? `${name.slice(0, 13)}…` : name),
      ),
    ),
  ];
}
