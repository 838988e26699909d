// The address says what is shown: #/runs/NAMESPACE/NAME?step=review. Its path chooses the page,
// and its query is that page's state, so that a reload or a link shows the same.

/** @typedef {Record<string, string | number | null | undefined>} Changes A parameter that is empty is left out. */

/** Browsers refuse changes to the address that come faster, as they do while an arrow key is held. */
const [mostWrites, period] = [20, 3000];
let writes = 0;
/** @type {{hash: string, replaces: string} | undefined} a change that waits for the next period */
let unwritten;

const hash = () => (unwritten?.replaces === location.hash ? unwritten.hash : location.hash);

/** @param {string} next */
function write(next) {
  if (writes === 0) setTimeout(endPeriod, period);
  unwritten = ++writes > mostWrites ? { hash: next, replaces: location.hash } : undefined;
  if (!unwritten) history.replaceState(null, "", next);
}

function endPeriod() {
  writes = 0;
  if (unwritten) write(hash());
}

function parse() {
  const [, path = "", search] = /^#\/([^?]*)\??(.*)/s.exec(hash()) ?? [];
  return { path, search: new URLSearchParams(search) };
}

/** The segments of the path, as they are written in the address. */
export const path = () => parse().path.split("/");

/**
 * A parameter of the query, or "".
 * @param {string} name
 */
export const param = (name) => parse().search.get(name) ?? "";

/**
 * The address of a page, such as link("runs", {phase: "Failed"}).
 * @param {string} path
 * @param {Changes} [query]
 */
export function link(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => ((value ?? "") === "" ? [] : [[name, String(value)]])));
  return `#/${path}${search.size ? `?${search}` : ""}`;
}

/**
 * This page's address, with some parameters changed.
 * @param {Changes} changes
 */
export function linkWith(changes) {
  const { path, search } = parse();
  return link(path, { ...Object.fromEntries(search), ...changes });
}

/**
 * Changes the query without an entry in the history, so that Back leaves the page.
 * @param {Changes} changes
 */
export function setParams(changes) {
  write(linkWith(changes));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/**
 * Tells a page of each change to its query, be it by setParams, a link or Back.
 * @param {AbortSignal} signal
 * @param {() => void} changed
 */
export const onParams = (signal, changed) => addEventListener("hashchange", () => changed(), { signal });
