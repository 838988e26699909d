// Numbers and times, as people read them.

/**
 * Shows cents, and hundredths of a cent where they matter.
 * @param {number} [usd]
 */
export function dollars(usd = 0) {
  return usd.toLocaleString("en-US", { style: "currency", currency: "USD", maximumFractionDigits: usd < 1 ? 4 : 2 });
}

/**
 * A model without a price is never shown as free.
 * @param {Usage} [usage]
 */
export function cost({ usd, unpriced, estimated } = {}) {
  if (unpriced) return usd ? `${dollars(usd)} + unknown` : "cost unknown";
  return (estimated ? "≤" : "") + dollars(usd);
}

const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });
const whole = new Intl.NumberFormat("en-US");

/** @param {number} [n] */
export const short = (n = 0) => compact.format(n);

/** @param {number} [n] */
export const number = (n = 0) => whole.format(n);

/**
 * @param {number} n
 * @param {string} one
 */
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(milliseconds, 0) / 1000;
  if (seconds < 59.95) return `${seconds.toFixed(1)}s`;
  const total = Math.round(seconds);
  if (total < 3600) return `${Math.floor(total / 60)}m ${total % 60}s`;
  return `${Math.floor(total / 3600)}h ${Math.floor((total % 3600) / 60)}m`;
}

/**
 * The time from a start to an end, or until now.
 * @param {string} [start]
 * @param {string} [end]
 */
export const elapsed = (start, end) => (start ? duration((end ? Date.parse(end) : Date.now()) - Date.parse(start)) : "–");

const relative = new Intl.RelativeTimeFormat("en");

/** @param {string} time */
export function fromNow(time) {
  const minutes = (Date.parse(time) - Date.now()) / 60_000;
  const size = Math.abs(minutes);
  if (size < 1) return minutes > 0 ? "within a minute" : "just now";
  if (size < 90) return relative.format(Math.round(minutes), "minute");
  return size < 2160 ? relative.format(Math.round(minutes / 60), "hour") : relative.format(Math.round(minutes / 1440), "day");
}

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {Phase} phase */
export const isFinal = (phase) => ["Succeeded", "Failed", "Cancelled", "Skipped"].includes(phase);

/**
 * A path, with the elements of its forEach copies.
 * @param {{path: string, item?: string}} place
 */
export const withItem = ({ path, item }) => (item ? `${path} (${item})` : path);
