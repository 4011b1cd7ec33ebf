// The filters that the lists, the grids and the costs share.

import { go } from "./address.js";
import { counted, index } from "./data.js";
import { button, h, select } from "./dom.js";
import { capital, distinct } from "./words.js";

const FILTERS = {
  track: (run) => run.group.track,
  arm: (run) => run.group.configuration.arm,
  model: (run) => run.group.configuration.model || "none",
  outcome: (run) => run.outcome,
  seed: (run) => run.seed,
};

export const filtersIn = (asked) => Object.fromEntries(Object.keys(FILTERS).map((name) => [name, asked[name]]));

export function passing(runs, asked) {
  const set = Object.entries(FILTERS).filter(([name]) => asked[name]);
  return runs.filter((run) => set.every(([name, valueOf]) => valueOf(run) === asked[name]));
}

/**
 * The groups that count, each with the runs that pass the filters. The outcome is left to `withOutcome`, since a
 * total or a comparison of only the runs that failed would be false.
 */
export function groupsIn(asked) {
  const narrowed = (group) => ({ ...group, runs: passing(group.runs, { ...asked, outcome: null }) });
  return counted.map(narrowed).filter((group) => group.runs.length);
}

export const withOutcome = (groups, { outcome }) => !outcome || groups.some((group) => group.runs.some((run) => run.outcome === outcome));

/** A filter with one value to choose from is left out, unless the address sets it. */
export function filterBar(asked, without = []) {
  const names = Object.keys(FILTERS).filter((name) => !without.includes(name));
  const choices = names.map((name) => {
    const values = distinct([...index.runs.map(FILTERS[name]), asked[name]].filter(Boolean));
    const options = [["", `Any ${name}`], ...values.map((value) => [value, name === "seed" ? `seed ${value}` : value])];
    return (values.length > 1 || asked[name]) && select(name, capital(name), options, asked[name], (value) => go({ [name]: value }));
  });
  const clear = () => go(Object.fromEntries(names.map((name) => [name, null])));
  return h("div.filters", choices, names.some((name) => asked[name]) && button(".link", clear, "Clear filters"));
}

export const noMatch = () => h("p.card.empty", "No run matches.");
