// A run's checks, failures first.

import { button, h, list } from "./dom.js";
import { glyph, number } from "./words.js";

const STATE_ORDER = ["failed", "unclear", "passed"];

export const stateOf = (check) => (check.ok ? "passed" : check.unclear ? "unclear" : "failed");

/** The firings' checks come first, so a firing has the place of its check. */
export function gradeOf({ checks, firings }, place) {
  return checks[place].unclear ? "unclear" : firings[place]?.grade ?? (checks[place].ok ? "pass" : "fail");
}

export function comparison({ expected, actual }) {
  return h("div.comparison", h("div", h("h4", "Expected"), h("p", expected)), h("div", h("h4", "Actual"), h("p", actual)));
}

export function readingView({ quote, read_by: model, unclear }) {
  const how = model ? `Read by the model ${model}` : unclear ? "Nobody could read this, so it neither passed nor failed" : "Read exactly";
  return Boolean(quote || model || unclear) && h("div.reading", h("h4", how), quote && h("blockquote", quote));
}

export function checksTitleOf(checks) {
  const tally = (state) => checks.filter((check) => stateOf(check) === state).length;
  const failed = tally("failed"), unclear = tally("unclear");
  return `Checks · ${failed ? `${number(failed)} of ${number(checks.length)} failed` : number(checks.length)}${unclear ? `, ${number(unclear)} unclear` : ""}`;
}

export function worstFirst({ checks }) {
  const rank = (place) => STATE_ORDER.indexOf(stateOf(checks[place]));
  return [...checks.keys()].sort((one, other) => rank(one) - rank(other));
}

/** `show` is given the place of a check whose events are asked for. A run without its timeline has none. */
function checkRow(result, place, show) {
  const check = result.checks[place];
  return h(`div.check.${stateOf(check)}`, { "data-key": `check${place}` },
    h("div.heading", glyph(gradeOf(result, place)),
      h("span", h("span.name", check.name), check.ok && h("span.quiet", ` — expected: ${check.expected}`)),
      show && button(".link", () => show(place), { id: `check${place}` }, result.events_by_check[place] ? "Show events" : "Details")),
    !check.ok && comparison(check), readingView(check));
}

export function checksView(result, show) {
  if (!result.checks.length) return h("p.empty", "Nothing was checked in this run.");
  return list(worstFirst(result), (place) => checkRow(result, place, show));
}
