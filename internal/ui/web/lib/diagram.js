// A workflow as boxes and arrows, for a run's page and for the builder.

import { html, nothing, repeat } from "../third_party/lit.js";
import { arrangeGraphs, isDrawable, layersOf } from "./graph.js";
import { icon } from "./icons.js";
import { when } from "./view.js";

/** @import { IconName } from "./icons.js" */

/**
 * A step, or with a flow a group of steps.
 * @typedef {object} Box
 * @property {string} id is unique in the diagram
 * @property {unknown} title
 * @property {unknown} [mark] comes before the title
 * @property {unknown} [figures] come after the title
 * @property {unknown} [summary] is one line below the title
 * @property {unknown} [body] may have buttons of its own
 * @property {Phase} [phase] gives the colour
 * @property {string[]} [needs] are the ids of siblings in a parallel flow; others are ignored
 * @property {Flow} [flow]
 */

/**
 * @typedef {object} Flow
 * @property {Box[]} boxes
 * @property {boolean} [parallel]
 * @property {Box[]} [final] are the steps of "finally"
 * @property {(index: number, final: boolean) => unknown} [gap] is drawn where a box could be inserted
 */

/**
 * @typedef {object} Choosing
 * @property {string} chosen the id of a box, or "" for the whole workflow
 * @property {(id: string, byArrowKey: boolean) => void} choose
 * @property {string} [start] labels a first box, which stands for the whole workflow
 * @property {string} [end] labels a last one
 */

/**
 * The diagram is one stop for the Tab key. The arrow keys, Home and End choose a step.
 * @param {Flow} flow
 * @param {Choosing} choosing
 */
export function diagram(flow, { chosen, choose, start, end }) {
  queueMicrotask(arrangeGraphs); // By then the template is on the page, and can be measured.
  const ids = idsOf(flow);
  const tabStop = ids.includes(chosen) ? chosen : start || end ? "" : ids[0];

  /** @type {(id: string, kind: string, content: unknown) => unknown} */
  const head = (id, kind, content) => html`<button type="button" class=${kind} data-box=${id} tabindex=${id === tabStop ? 0 : -1}
    aria-pressed=${id === chosen} @click=${() => choose(id, false)}>${content}</button>`;

  /** @type {(box: Box) => unknown} */
  const boxView = ({ id, title, mark, figures, summary, body, phase, flow }) => html`
    <div class="${flow ? "group" : "node"} ${id === chosen ? "chosen" : ""}" data-step=${id} data-phase=${phase ?? nothing}>
      ${head(id, "node-head", html`${mark ?? html`<span></span>`}<strong>${title}</strong><span class="node-figures">${figures}</span>${when(summary, () => html`<small>${summary}</small>`)}`)}
      ${body}
      ${when(flow, (members) => html`<ol class="flow">${flowView(members)}</ol>`)}
    </div>`;

  /** @type {(flow: Flow) => unknown} */
  const flowView = ({ boxes, parallel, final, gap }) => [
    parallel ? [abreast(boxes), gapView(gap?.(boxes.length, false))] : inOrder(boxes, (index) => gap?.(index, false)),
    when(final?.length && final, (last) => [html`<li><span class="tag finally">finally</span></li>`, inOrder(last, (index) => gap?.(index, true))]),
  ];

  /** @type {(boxes: Box[], gap: (index: number) => unknown) => unknown} */
  const inOrder = (boxes, gap) => [
    repeat(boxes, ({ id }) => id, (box, index) => html`${gapView(gap(index))}<li>${boxView(box)}</li>`),
    gapView(gap(boxes.length)),
  ];

  /** @param {Box[]} boxes */
  function abreast(boxes) {
    const layers = layersOf(boxes);
    /** @type {(members: Box[]) => unknown} */
    const items = (members) => repeat(members, ({ id }) => id, (box) => html`<li data-id=${box.id} data-needs=${JSON.stringify(box.needs ?? [])}>${boxView(box)}</li>`);
    return isDrawable(layers)
      ? html`<li><div class="graph"><svg aria-hidden="true"><path class="wires"></path><path class="tips"></path></svg><ul>${items(layers.flat())}</ul></div></li>`
      : layers.map((layer) => html`<li><ul class="branches">${items(layer)}</ul></li>`);
  }

  /** @param {KeyboardEvent} event */
  function move(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const heads = [.../** @type {HTMLElement} */ (event.currentTarget).querySelectorAll("button")].filter((button) => "box" in button.dataset);
    const at = heads.findIndex((button) => button === event.target);
    const to = heads[{ ArrowDown: at + 1, ArrowRight: at + 1, ArrowUp: at - 1, ArrowLeft: at - 1, Home: 0, End: heads.length - 1 }[event.key] ?? -1];
    if (at < 0 || !to) return;
    event.preventDefault();
    to.focus();
    choose(to.dataset.box ?? "", true);
  }

  /** @param {string} [label] */
  const terminal = (label) => when(label, () => html`<li>${head("", "terminal", label)}</li>`);
  return html`<div class="diagram" role="group" aria-label="Steps: choose with the arrow keys" @keydown=${move}>
    <ol class="flow">${terminal(start)}${flowView(flow)}${terminal(end)}</ol>
  </div>`;
}

/** @param {unknown} content */
const gapView = (content) => when(content, () => html`<li class="gap">${content}</li>`);

/**
 * @param {Flow} flow
 * @returns {string[]}
 */
const idsOf = ({ boxes, final = [] }) => [...boxes, ...final].flatMap(({ id, flow }) => (flow ? [id, ...idsOf(flow)] : id));

/**
 * @param {IconName} name
 * @param {string} text
 */
export const tag = (name, text, title = text) => html`<span class="tag" title=${title}>${icon(name)}<span>${text}</span></span>`;

/**
 * What decides whether, when and how often a step runs.
 * @param {Step} step
 * @param {number} [pass] of a loop that has begun
 */
export function stepTags({ kind, needs, when, approval, forEach, loop, parallel, next, uses }, pass) {
  const tags = [
    needs?.some((name) => name !== "$clone") && tag("right", `needs ${needs.join(", ")}`),
    when && tag("when", `when ${when}`),
    approval && kind !== "approval" && tag("person", "approval"),
    approval?.onReject && tag("loop", `if rejected, goes to ${approval.onReject.goto}`),
    forEach && tag("fan", "for each", forEach.items),
    loop && tag("loop", pass ? `pass ${pass} of ${loop.max}` : `up to ${loop.max} passes`, loop.until && `until ${loop.until}`),
    uses && tag("right", `uses ${uses}`),
    parallel && tag("fan", "parallel"),
    ...(next ?? []).map((jump) => tag("right", `${jump.when ? "may go" : "goes"} to ${jump.goto}`, jump.when)),
  ].filter(Boolean);
  return tags.length ? html`<div class="tags">${tags}</div>` : nothing;
}
