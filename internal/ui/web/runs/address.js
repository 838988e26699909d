// Where a run is, and the link to its page.

/** @param {{namespace: string, name: string, archivedAs?: string}} run */
export const addressOf = ({ namespace, name, archivedAs }) => `#/runs/${namespace}/${archivedAs ?? name}`;

/** @param {{namespace: string}} run */
export const placeOf = ({ namespace }) => (namespace === "-" ? "local" : namespace);
