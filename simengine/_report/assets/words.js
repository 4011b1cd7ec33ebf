// How numbers, grades and kinds of evidence are written.

import { DAY, HOUR, MINUTE, SECOND } from "./clock.js";
import { h } from "./dom.js";

const OUTCOMES = ["fail", "degraded", "pass", "error", "invalid", "unavailable", "unsupported"];
export const TONES = { pass: "good", correct: "good", degraded: "held", held: "held", fail: "bad", wrong: "bad" };
const GLYPHS = { good: "✓", held: "–", bad: "✕", none: "?" };
const EVIDENCE = {
  live: "A live model answered.",
  recorded: "A model's recorded answers were played back.",
  scripted: "A plan stood in for the model. This tests the harness, not a model's judgement, and tokens are estimates.",
  none: "The arm ran with no model.",
};
const FIGURE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const CENTS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const SMALL_CHANGE = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumSignificantDigits: 3 });
const NAMES = new Intl.Collator("en", { numeric: true });

export const toneOf = (grade) => TONES[grade] ?? "none";
export const isGraded = (run) => run.outcome in TONES;
// The filter writes out every event's tokens, and Intl would take most of its time.
const whole = (value) => (value < 1000 ? `${value}` : `${whole(Math.floor(value / 1000))},${`${value % 1000}`.padStart(3, "0")}`);
export const number = (value) => (value == null ? "unknown" : Number.isInteger(value) && value >= 0 ? whole(value) : FIGURE.format(value));
export const dollars = (value) => (value == null ? "unknown" : (value < 1 ? SMALL_CHANGE : CENTS).format(value));
export const count = (total, noun) => `${number(total)} ${noun}${total === 1 ? "" : "s"}`;
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const spaced = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const oneLine = (text) => text.slice(0, 300).replace(/\s\s+|[^\S ]/g, " ");
export const distinct = (values) => [...new Set(values)].sort(NAMES.compare);

/** Gives the lists of items that share a key, in the order of the keys. */
export function grouped(items, key) {
  return [...Map.groupBy(items, key)].sort(([one], [other]) => NAMES.compare(one, other)).map(([, alike]) => alike);
}

/** "a, b and c", or "a, b and 3 more". */
export function inWords(names, most = 4) {
  const shown = names.length > most ? [...names.slice(0, most - 1), `${number(names.length - most + 1)} more`] : names;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}` : shown.join("");
}

export function duration(milliseconds) {
  const units = [[DAY, "days"], [HOUR, "h"], [MINUTE, "min"]];
  const [size, name] = units.find(([size]) => milliseconds >= 2 * size) ?? [SECOND, "s"];
  return milliseconds < SECOND ? `${number(milliseconds)}\u00a0ms` : `${number(milliseconds / size)}\u00a0${name}`;
}

export const glyph = (grade) => h(`span.glyph.${toneOf(grade)}`, { role: "img", "aria-label": grade }, GLYPHS[toneOf(grade)]);
export const badge = (grade) => h(`span.badge.${toneOf(grade)}`, h("span", { "aria-hidden": true }, GLYPHS[toneOf(grade)]), grade);
export const evidenceTag = (kind) => h("span.evidence", { title: EVIDENCE[kind] }, kind === "none" ? "no model" : `${kind} evidence`);
export const evidenceLine = (kind) => h("p.evidence-line", evidenceTag(kind), h("span.quiet", EVIDENCE[kind]));

export function tally(runs) {
  const found = Map.groupBy(runs, (run) => run.outcome);
  return OUTCOMES.filter((outcome) => found.has(outcome)).map((outcome) => [outcome, found.get(outcome).length]);
}

export function tallyView(runs) {
  return h("span.tally", tally(runs).map(([outcome, total]) => (
    h("span", glyph(outcome), runs.length > 1 ? `${number(total)} ${outcome}` : outcome)
  )));
}
