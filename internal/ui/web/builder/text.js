// A draft's text is exact: it has the file's byte order mark, and each of its line ends. The
// editor shows it plain, with neither.

/** @typedef {"utf-8" | "utf-16le" | "utf-16be"} Encoding */
/** @typedef {{from: number, to: number, insert: string}} Edit */

export const maxSize = 1 << 20;

/**
 * Fails on bytes that would not come back from encode.
 * @param {Uint8Array} bytes
 * @returns {{text: string, encoding: Encoding}}
 */
export function decode(bytes) {
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : bytes[0] === 0xfe && bytes[1] === 0xff ? "utf-16be" : "utf-8";
  try {
    const text = new TextDecoder(encoding, { fatal: true, ignoreBOM: true }).decode(bytes);
    if (!text.includes("\0")) return { text, encoding };
  } catch {
    // It is refused below.
  }
  throw new Error("the file is not UTF-8 text: save it as UTF-8");
}

/** @param {{text: string, encoding: Encoding}} draft */
export function encode({ text, encoding }) {
  if (encoding === "utf-8") return new TextEncoder().encode(text);
  const units = new DataView(new ArrayBuffer(2 * text.length));
  for (let i = 0; i < text.length; i++) units.setUint16(2 * i, text.charCodeAt(i), encoding === "utf-16le");
  return new Uint8Array(units.buffer);
}

/** @param {string} base64 */
export const fromBase64 = (base64) => Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));

/** @param {Uint8Array} bytes */
export const toBase64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

/** @param {string} exact */
export const plain = (exact) => exact.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");

/**
 * Makes edits of the plain text in the exact one. A new line ends like the one that it splits.
 * @param {string} exact
 * @param {Edit[]} edits in order, with the positions that they have before any is made
 */
export function applyEdits(exact, edits) {
  let [at, position] = [exact.startsWith("\uFEFF") ? 1 : 0, 0];
  const advance = (/** @type {number} */ to) => {
    for (; position < to; position++) at += exact.startsWith("\r\n", at) ? 2 : 1;
    return at;
  };
  let [result, copied] = ["", 0];
  // The ends of two lines must not meet as one CRLF.
  const append = (/** @type {string} */ part) => { result += result.endsWith("\r") && part.startsWith("\n") ? `\n${part}` : part; };
  for (const { from, to, insert } of edits) {
    append(exact.slice(copied, advance(from)));
    const [lineEnd] = /\r\n?|\n/.exec(exact.slice(at)) ?? /\r\n?|\n/.exec(exact) ?? ["\n"];
    append(insert.replaceAll("\n", lineEnd));
    copied = advance(to);
  }
  append(exact.slice(copied));
  return result;
}

/**
 * The one edit that turns a text into another, and leaves their common start and end alone.
 * @param {string} before
 * @param {string} after
 * @returns {Edit}
 */
export function difference(before, after) {
  const shorter = Math.min(before.length, after.length);
  let [start, end] = [0, 0];
  while (start < shorter && before[start] === after[start]) start++;
  while (start + end < shorter && before.at(-1 - end) === after.at(-1 - end)) end++;
  return { from: start, to: before.length - end, insert: after.slice(start, after.length - end) };
}
