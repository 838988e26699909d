// The layout of a parallel group whose members need each other.

import { Graph, layout } from "../third_party/dagre.js";

/** @typedef {{id: string, needs?: string[]}} Member */
/** @typedef {{x: number, y: number}} Point */

/** Past these, arrows cannot be followed by eye, and dagre takes seconds. */
const [widestLayer, mostLayersCrossed] = [12, 1000];

/**
 * Puts each member one layer below the lowest of those that it needs. A draft may have a cycle.
 * @template {Member} T
 * @param {T[]} members
 */
export function layersOf(members) {
  const needs = new Map(members.map((member) => [member.id, member.needs ?? []]));
  /** @type {Map<string, number>} */
  const depths = new Map();
  /** @type {(id: string) => number} */
  const depthOf = (id) => {
    if (!depths.has(id)) {
      depths.set(id, -1);
      depths.set(id, Math.max(...(needs.get(id) ?? []).map(depthOf), -1) + (needs.has(id) ? 1 : 0));
    }
    return depths.get(id) ?? 0;
  };
  /** @type {T[][]} */
  const layers = [];
  for (const member of members) (layers[depthOf(member.id)] ??= []).push(member);
  return layers;
}

/**
 * Reports whether there are arrows, and few enough to draw.
 * @param {Member[][]} layers
 */
export function isDrawable(layers) {
  const depths = new Map(layers.flatMap((layer, depth) => layer.map(({ id }) => [id, depth])));
  const crossed = layers.flatMap((layer, depth) => layer.flatMap(({ needs = [] }) => needs.map((id) => Math.abs(depth - (depths.get(id) ?? depth)))));
  return layers.length > 1 && layers.every(({ length }) => length <= widestLayer) && crossed.reduce((sum, n) => sum + n, 0) <= mostLayersCrossed;
}

/** @type {WeakMap<Element, string>} what each graph was last arranged for */
const arranged = new WeakMap();

/** Places the members of each graph on the page, inner graphs first, since they size the outer ones. */
export function arrangeGraphs() {
  for (const element of /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".graph")]).reverse()) {
    const items = /** @type {HTMLElement[]} */ ([...element.querySelectorAll(":scope > ul > li")]);
    const members = items.map(({ dataset, offsetWidth, offsetHeight }) =>
      ({ id: dataset.id ?? "", needs: /** @type {string[]} */ (JSON.parse(dataset.needs ?? "[]")), width: offsetWidth, height: offsetHeight }));
    const key = JSON.stringify(members);
    if (arranged.get(element) === key) continue;
    arranged.set(element, key);

    const { width, height, corners, arrows } = place(members);
    element.style = `width: ${width}px; height: ${height}px`;
    items.forEach((item, i) => { item.style = `left: ${corners[i].x}px; top: ${corners[i].y}px`; });
    element.querySelector(".wires")?.setAttribute("d", arrows.map(curve).join(""));
    element.querySelector(".tips")?.setAttribute("d", arrows.map((points) => `M${at(points[points.length - 1])}l-4 -6h8Z`).join(""));
  }
}

/** @param {(Required<Member> & {width: number, height: number})[]} members */
function place(members) {
  // Names such as "constructor" are safer as numbers.
  const positions = new Map(members.map(({ id }, i) => [id, String(i)]));
  const graph = new Graph().setGraph({ nodesep: 14, edgesep: 14, ranksep: 40 });
  // Where the order is free, dagre puts later members on the left.
  for (const [i, { id, needs, width, height }] of [...members.entries()].reverse()) {
    graph.setNode(String(i), { width, height });
    for (const needed of needs.toReversed()) {
      const from = positions.get(needed);
      if (from && needed !== id) graph.setEdge(from, String(i), {});
    }
  }
  layout(graph);

  const corners = members.map(({ width, height }, i) => ({ x: graph.node(String(i)).x - width / 2, y: graph.node(String(i)).y - height / 2 }));
  /** @type {Map<number, number>} how far each row reaches above and below its middle */
  const reach = new Map();
  for (const { y, height } of graph.nodes().map((id) => graph.node(id))) reach.set(y, Math.max(reach.get(y) ?? 0, height / 2));
  /** @type {(point: Point) => Point[]} */
  const through = ({ x, y }) => (reach.has(y) ? [-1, 1].map((side) => ({ x, y: y + side * (reach.get(y) ?? 0) })) : []);
  // An arrow bends only between rows, where it cannot cross a box.
  /** @type {Point[][]} */
  const arrows = graph.edges().map((edge) => {
    const [from, to] = [graph.node(edge.v), graph.node(edge.w)];
    const bends = [from, ...graph.edge(edge).points.slice(1, -1), to].flatMap(through).slice(1, -1);
    return [{ x: from.x, y: from.y + from.height / 2 }, ...bends, { x: to.x, y: to.y - to.height / 2 }];
  });
  const { width, height } = graph.graph();
  return { width, height, corners, arrows };
}

/** @param {Point} point */
const at = ({ x, y }) => `${x} ${y}`;

/**
 * A path that passes each point straight downwards.
 * @param {Point[]} points
 */
function curve(points) {
  return points.map((point, i) => {
    if (!i) return `M${at(point)}`;
    const y = (points[i - 1].y + point.y) / 2;
    return `C${at({ x: points[i - 1].x, y })} ${at({ x: point.x, y })} ${at(point)}`;
  }).join("");
}
