// Which runs the list shows. The filter is the query of the address.

import { param } from "../lib/router.js";
import { placeOf } from "../runs/address.js";

/** @type {Record<string, Phase[] | null>} */
export const groups = { All: null, Running: ["Pending", "Running"], Waiting: ["Waiting"], Succeeded: ["Succeeded"], Failed: ["Failed"], Cancelled: ["Cancelled"] };

/** The parameters, each without a value. */
export const cleared = { phase: "", q: "", namespace: "", workflow: "", from: "", to: "" };

/** A date input reports each year on the way to the one that is typed. */
export const earliestDay = "2020-01-01";

/**
 * The midnight at which a day of the address begins in the reader's time zone, or one that is days later.
 * @param {string} day
 */
function midnight(day, later = 0) {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + later);
  return day >= earliestDay && !Number.isNaN(date.getTime()) ? date : undefined;
}

export function currentFilter() {
  return {
    group: Object.hasOwn(groups, param("phase")) ? param("phase") : "All",
    words: param("q").toLowerCase().split(/\s+/).filter(Boolean),
    namespace: param("namespace"),
    workflow: param("workflow"),
    from: midnight(param("from")),
    until: midnight(param("to"), 1),
  };
}

/**
 * Applies all but the phase, so that each phase can be counted.
 * @param {ReturnType<typeof currentFilter>} filter
 * @param {Row} row
 */
export function matches({ words, namespace, workflow, from, until }, row) {
  if ((namespace && row.namespace !== namespace) || (workflow && row.workflow !== workflow)) return false;
  if ((from && new Date(row.created) < from) || (until && new Date(row.created) >= until)) return false;
  const text = words.length ? `${row.name} ${row.workflow} ${placeOf(row)} ${row.startedBy ?? ""} ${row.message ?? ""}`.toLowerCase() : "";
  return words.every((word) => text.includes(word));
}

/**
 * @param {string} group
 * @param {Row} row
 */
export const isIn = (group, row) => groups[group]?.includes(row.phase) ?? true;
