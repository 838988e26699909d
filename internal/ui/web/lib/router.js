// The address says what is shown: #/runs/NAMESPACE/NAME?step=review. Its path chooses the page,
// and its query is that page's state, so that a reload or a link shows the same.

/** @typedef {Record<string, string | number | null | undefined>} Changes A parameter that is empty is left out. */

function parse() {
  const [, path = "", search] = /^#\/([^?]*)\??(.*)/s.exec(location.hash) ?? [];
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
  history.replaceState(null, "", linkWith(changes));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/**
 * Tells a page of each change to its query, be it by setParams, a link or Back.
 * @param {AbortSignal} signal
 * @param {() => void} changed
 */
export const onParams = (signal, changed) => addEventListener("hashchange", () => changed(), { signal });
