// The editor's look. No style sheet of the page reaches it, but the colours do, as variables.

import { EditorView } from "../third_party/codemirror.js";

const wash = (/** @type {number} */ percent) => `color-mix(in srgb, var(--accent) ${percent}%, transparent)`;

export const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "12.5px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", fontVariantLigatures: "none", lineHeight: "1.65" },
  ".cm-content": { padding: "8px 0" },
  ".cm-cursor": { borderLeftColor: "var(--text)" },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": { background: wash(28) },
  ".cm-chosen": { background: wash(8), boxShadow: "inset 2px 0 var(--accent)" },
  ".cm-gutters": { border: "none", background: "var(--card)", color: "var(--muted)" },
  ".cm-activeLineGutter": { background: "none", color: "var(--text)" },
  ".cm-tooltip, .cm-panels": { border: "1px solid var(--edge)", background: "var(--card)", color: "var(--text)" },
  ".cm-tooltip": { borderRadius: "6px" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { background: "var(--accent-fill)", color: "#fff" },
  ".cm-button, .cm-textfield": { border: "1px solid var(--edge)", borderRadius: "5px", background: "var(--card)", color: "inherit", fontSize: "12px" },
  // CodeMirror's own marks are images in data: addresses, which the content policy refuses.
  ".cm-lintRange-error, .cm-lint-marker-error": { "--tone": "var(--bad)" },
  ".cm-lintRange-warning, .cm-lint-marker-warning": { "--tone": "var(--warn)" },
  ".cm-lintRange-error, .cm-lintRange-warning": { backgroundImage: "none", textDecoration: "underline wavy var(--tone)", textDecorationSkipInk: "none" },
  ".cm-lint-marker-error, .cm-lint-marker-warning": { content: "normal", scale: "0.65", marginTop: "0.15em", borderRadius: "50%", background: "var(--tone)" },
  ".tok-propertyName, .tok-heading": { color: "var(--accent)" },
  ".tok-string": { color: "var(--good)" },
  ".tok-comment, .tok-meta, .tok-punctuation": { color: "var(--muted)" },
});
