// styleMap is left out, since it writes the style attribute, which the content policy refuses.
// Bind the property instead: .style=${`width: ${width}px`}.
export { html, noChange, nothing, render } from "lit-html";
export { guard } from "lit-html/directives/guard.js";
export { keyed } from "lit-html/directives/keyed.js";
export { live } from "lit-html/directives/live.js";
export { repeat } from "lit-html/directives/repeat.js";
export { unsafeHTML } from "lit-html/directives/unsafe-html.js";
