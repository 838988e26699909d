// A view is a function that returns a template of lit-html, in which every string stays text.

import { nothing, render } from "../third_party/lit.js";

/**
 * Returns a function that asks for the view to be drawn again, at most once a frame.
 * @param {HTMLElement} root
 * @param {() => unknown} view
 * @param {() => void} [drawn] is called when the page has changed
 */
export function drawer(root, view, drawn) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      if (!root.isConnected) return;
      render(view(), root);
      drawn?.();
    });
  };
}

/**
 * Draws a part only if there is a value. With &&, a template would show "false" or "0".
 * @template T
 * @param {T | false | 0 | "" | null | undefined} value
 * @param {(value: T) => unknown} view
 */
export const when = (value, view) => (value ? view(value) : nothing);
