// Requests to the server. Each has the token of `baton ui`, or in a cluster the cookie of a session.

/** Moves the token out of the address, so that other tabs have it and a copied link does not. */
export function takeToken() {
  const [, token, page] = /^#token=(\w+)(\/\w+)?/.exec(location.hash) ?? [];
  if (!token) return;
  localStorage.token = token;
  history.replaceState(null, "", `#${page ?? "/runs"}`);
}

/**
 * Who has signed in to the pages in a cluster, which have no local runs and no files. It is empty in `baton ui`.
 * @type {{known?: boolean, user?: string, ended?: () => void}}
 */
export const session = {};

const isLocal = () => session.known && !session.user;

/** @type {Place[]} */
export const places = ["local", "cluster"];

/**
 * Fails with words that can be shown.
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  const headers = { "Baton-Page": "1", ...(localStorage.token && { Authorization: `Bearer ${localStorage.token}` }) };
  const response = await fetch(`/api/${path}`, { ...options, headers }).catch(() => {
    throw new Error(isLocal() ? "baton ui does not answer: check that it is still running" : "The server does not answer: check your connection");
  });
  if (response.headers.has("Baton-Signed-Out")) session.ended?.();
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
export const get = async (path, signal) => (await request(path, { signal })).json();

/**
 * @param {string} path
 * @param {object} body
 */
export const post = async (path, body) => (await request(path, { method: "POST", body: JSON.stringify(body) })).json();

/**
 * Passes on each line of a stream of JSON.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(value: any) => void} receive
 */
export async function stream(path, signal, receive) {
  const reader = (await request(path, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; (chunk = await reader?.read()) && !chunk.done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) receive(JSON.parse(line));
  }
}

/**
 * Repeats work, with a pause between, until it returns true. It pauses while the tab is hidden.
 * @param {number} pause in milliseconds
 * @param {AbortSignal} signal
 * @param {() => Promise<boolean | void> | void} work
 */
export async function repeat(pause, signal, work) {
  while (!signal.aborted && (document.hidden || !(await work()))) {
    await new Promise((resolve) => setTimeout(resolve, document.hidden ? 200 : pause));
  }
}

/** How often a page that has been denied something asks again, in milliseconds. */
export const roleCheck = 10_000;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {string} name
 * @param {BlobPart} content
 */
export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
