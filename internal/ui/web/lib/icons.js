import { html } from "../third_party/lit.js";

const ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5Z";

/** Strokes on a grid of 16. Each phase has its own shape, so that colour is never the only sign. */
const paths = {
  Pending: ring,
  Running: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  Waiting: `${ring}M6.5 5.75v4.5M9.5 5.75v4.5`,
  Succeeded: `${ring}M5.25 8.25l2 2 3.5-4`,
  Failed: `${ring}M5.75 5.75l4.5 4.5m0-4.5-4.5 4.5`,
  Cancelled: `${ring}M3.6 12.4l8.8-8.8`,
  Skipped: `${ring}M5.5 8h5`,
  warning: "M8 2.25 14.25 13.25H1.75ZM8 6.5v3M8 11.4v.1",
  note: `${ring}M8 7.5V11M8 5.1v.1`,
  theme: `${ring}M8 1.75v12.5M8 5h5.4M8 8h6.2M8 11h5.4`,
  up: "M8 13V3M4 7l4-4 4 4",
  down: "M8 3v10M4 9l4 4 4-4",
  left: "M10 3.5 5.5 8l4.5 4.5",
  right: "M6 3.5 10.5 8 6 12.5",
  close: "M4 4l8 8m0-8-8 8",
  remove: "M2.75 4.25h10.5M6 4.25v-2h4v2M4.25 4.25l.5 9.5h6.5l.5-9.5",
  add: "M8 3v10M3 8h10",
  copy: "M5.75 5.75h8v8h-8ZM10.25 3.5V2.25h-8v8H3.5",
  download: "M8 2v8.5M4.5 7 8 10.5 11.5 7M2.75 13.75h10.5",
  upload: "M8 10.5V2M4.5 5.5 8 2l3.5 3.5M2.75 13.75h10.5",
  undo: "M5.5 2.5 2.5 5.5l3 3M2.5 5.5h7a4 4 0 0 1 0 8H6",
  redo: "M10.5 2.5l3 3-3 3M13.5 5.5h-7a4 4 0 0 0 0 8H10",
  play: "M4.5 2.75v10.5L13 8Z",
  link: "M6.5 9.5l3-3M7 4.5l1.25-1.25a3.18 3.18 0 0 1 4.5 4.5L11.5 9M9 11.5l-1.25 1.25a3.18 3.18 0 0 1-4.5-4.5L4.5 7",
  loop: "M13.25 8a5.25 5.25 0 1 1-1.6-3.8L13.25 5.75M13.25 2.25v3.5h-3.5",
  fan: "M2 8h4m0 0 4-4.5h4M6 8h8M6 8l4 4.5h4",
  when: "M8 1.75 14.25 8 8 14.25 1.75 8Z",
  person: "M8 2.25a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5ZM3 13.75a5 4.25 0 0 1 10 0",
};

/** @typedef {keyof typeof paths} IconName */

/** @param {IconName} name */
export const icon = (name) => html`<svg class="icon icon-${name}" viewBox="0 0 16 16" aria-hidden="true"><path d=${paths[name]}></path></svg>`;
