// The share of obligations that some runs met.

import { count, sum } from "./words.js";

/** Gives how many were met, missed and unclear: of one kind, or with none given of all. */
export function totals(runs, kind) {
  const counts = runs.flatMap(({ obligations }) => Object.entries(obligations ?? {})).filter(([own]) => kind == null || own === kind);
  return [0, 1, 2].map((place) => sum(counts.map(([, each]) => each[place])));
}

/** Only none is 0%, and only all is 100%. */
export const percent = (share) => (share > 0 && share < 0.01 ? "<1%" : share > 0.99 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`);

/** "94% of 32 obligations", or null where there were none to read. */
export function shareMet(runs) {
  const [met, missed] = totals(runs);
  return met + missed ? `${percent(met / (met + missed))} of ${count(met + missed, "obligation")}` : null;
}
