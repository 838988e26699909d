// Views are functions that return descriptions of elements. render changes the page to match, in
// place, so that focus, selection and scroll positions survive an update. Strings are always text.

import { sentence } from "./format.js";
import { paths } from "./icons.js";

/** @import { IconName } from "./icons.js" */
/** @typedef {{tag: string, props: Record<string, any>, children: (View | string)[]}} View */
/** @typedef {View | string | number | false | null | undefined | Children} Child */
/** @typedef {{length: number, [index: number]: Child}} Children */

/**
 * Describes an element. Beside attributes and handlers, props can have: key, whose change
 * replaces the element; style, as an object; and markdown, which is HTML from the server's renderer.
 * @param {string} selector a tag and its classes, as in "div.card.wide"
 * @param {Record<string, any> | null} [props]
 * @param {Child[]} children
 * @returns {View}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  return { tag, props: { ...props, class: [...classes, props?.class].filter(Boolean).join(" ") || null }, children: flatten(children) };
}

/**
 * A child that is left out becomes empty text, so that its siblings keep their indexes.
 * @param {Child[]} children
 * @returns {(View | string)[]}
 */
function flatten(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return flatten(child);
    return typeof child === "object" && child ? /** @type {View} */ (child) : child === 0 || child ? String(child) : "";
  });
}

/** @type {WeakMap<Node, View>} */
const drawn = new WeakMap();

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function render(parent, ...children) {
  const existing = [...parent.childNodes];
  const views = flatten(children);
  views.forEach((view, i) => {
    const node = update(existing[i], view);
    if (!existing[i]) parent.append(node);
    else if (node !== existing[i]) existing[i].replaceWith(node);
  });
  existing.slice(views.length).forEach((node) => node.remove());
}

/**
 * @param {ChildNode | undefined} node
 * @param {View | string} view
 */
function update(node, view) {
  if (typeof view === "string") {
    if (!(node instanceof Text)) return new Text(view);
    if (node.data !== view) node.data = view;
    return node;
  }
  const before = node && drawn.get(node);
  const reused = before?.tag === view.tag && before.props.key === view.props.key;
  const element = /** @type {HTMLElement} */ (reused ? node : create(view.tag));
  if (!("markdown" in view.props)) render(element, view.children);
  const old = reused ? before.props : {};
  for (const name in { ...old, ...view.props }) setProp(element, name, view.props[name], old[name]);
  drawn.set(element, view);
  return element;
}

/** @param {string} tag */
function create(tag) {
  return tag === "svg" || tag === "path" ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

const markdownPolicy = /** @type {any} */ (window).trustedTypes?.createPolicy("markdown", { createHTML: String });

/**
 * @param {any} element
 * @param {string} name
 * @param {any} value
 * @param {any} old
 */
function setProp(element, name, value, old) {
  if (name === "value") {
    // A field that is being typed in is left alone, or "2." would turn into "2".
    if (element !== document.activeElement && element.value !== String(value ?? "")) element.value = value ?? "";
  } else if (name === "checked" || name.startsWith("on")) {
    element[name] = value ?? null;
  } else if (name === "style") {
    for (const property in { ...old, ...value }) element.style.setProperty(property, value?.[property] ?? "");
  } else if (value === old || name === "key") {
    return;
  } else if (name === "markdown") {
    element.innerHTML = markdownPolicy?.createHTML(value ?? "") ?? value ?? "";
  } else if (value === false || value == null) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true ? "" : value);
  }
}

/**
 * Returns a function that asks for the view to be drawn again, at most once a frame.
 * @param {HTMLElement} root
 * @param {() => Child} view
 */
export function drawer(root, view) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      if (root.isConnected) render(root, view());
    });
  };
}

/** @param {IconName} name */
export const icon = (name) => h(`svg.icon.icon-${name}`, { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: paths[name] }));

/** @param {Phase} phase */
export const badge = (phase) => h("span.badge", { "data-phase": phase }, icon(phase), phase);

/** @param {Phase} phase */
export const mark = (phase) => h("span.mark", { "data-phase": phase, role: "img", "aria-label": phase, title: phase }, icon(phase));

/**
 * @param {Child} label
 * @param {() => void} onclick
 * @param {Record<string, any>} [props]
 */
export const button = (label, onclick, props) => h("button.button", { type: "button", onclick, ...props }, label);

/**
 * @param {IconName} name
 * @param {string} label
 * @param {() => void} onclick
 * @param {Record<string, any>} [props]
 */
export const iconButton = (name, label, onclick, props) =>
  button(icon(name), onclick, { class: "quiet square", title: label, "aria-label": label, ...props });

/**
 * Buttons of which one is chosen.
 * @template {string} T
 * @param {string} label
 * @param {T[]} options
 * @param {T} chosen
 * @param {(option: T) => void} choose
 * @param {(option: T) => Child} [extra]
 */
export const choices = (label, options, chosen, choose, extra) =>
  h("div.choices", { role: "group", "aria-label": label }, options.map((option) =>
    h("button", { type: "button", "aria-pressed": String(option === chosen), onclick: () => choose(option) }, option, extra?.(option))));

/**
 * @param {string | undefined} text
 * @param {"Failed" | "Waiting" | "Pending"} [tone]
 */
export const notice = (text, tone = "Failed") =>
  text && h("p.notice", { "data-phase": tone, role: tone === "Failed" ? "alert" : "status" }, icon(tone === "Pending" ? "note" : "warning"), h("span", null, sentence(text)));

/**
 * A bar that is filled by shares from 0 to 1, each in the colour of a phase.
 * @param {string} label
 * @param {[Phase, number][]} shares
 */
export const meter = (label, ...shares) =>
  h("span.meter", { role: "img", "aria-label": label, title: label }, shares.map(([phase, share]) =>
    share > 0 && h("span", { "data-phase": phase, style: { width: `${Math.min(share, 1) * 100}%` } })));

/**
 * The colour for how much of a limit is used.
 * @param {number} share
 * @returns {Phase}
 */
export const toneOf = (share) => (share >= 1 ? "Failed" : share >= 0.8 ? "Waiting" : "Running");

/**
 * @param {string} label
 * @param {Child} value
 * @param {Child} [beside]
 * @param {Child} [below]
 */
export const stat = (label, value, beside, below) =>
  h("div.stat", null, h("dt", null, label), h("dd", null, h("strong", null, value), beside && h("small", null, beside), below));

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const empty = (title, ...advice) => h("div.empty", null, h("strong", null, title), h("p", null, advice));

/**
 * @param {string} id
 * @param {string} title
 * @param {(form: HTMLFormElement) => void} submit
 * @param {Child} body
 * @param {Child} confirm the button that submits
 */
export const dialog = (id, title, submit, body, confirm) =>
  h("dialog", { id, "aria-label": title },
    h("form", { onsubmit: submitting(submit) }, h("h2", null, title), body,
      h("div.actions", null, button("Close", () => dialogOf(id).close()), confirm)));

/** @param {string} id */
export const dialogOf = (id) => /** @type {HTMLDialogElement} */ (document.getElementById(id));

/**
 * @param {(form: HTMLFormElement, pressed: string) => void} submit
 * @returns {(event: SubmitEvent) => void}
 */
export const submitting = (submit) => (event) => {
  event.preventDefault();
  submit(/** @type {HTMLFormElement} */ (event.target), event.submitter?.getAttribute("name") ?? "");
};

/**
 * @param {(value: string) => void} take
 * @returns {(event: Event) => void}
 */
export const typing = (take) => (event) => take(/** @type {HTMLInputElement} */ (event.target).value);
