// The pane that shows one event, firing or check in full.

import { comparison, gradeOf, readingView, stateOf } from "./checks.js";
import { HOUR, SECOND } from "./clock.js";
import { block, button, facts, h, spell } from "./dom.js";
import { describe, isTrouble, isUpset, ownFields, parsed, tokensOf, whoOf } from "./events.js";
import { exchangeView } from "./exchange.js";
import { parseExactly } from "./story.js";
import { badge, capital, dollars, duration, number, spaced, sum } from "./words.js";

const REFERENCES = ["message", "answering", "began", "retry_of", "call"]; // fields that hold an event's seq
const LONG_FIELDS = ["text", "wrote", "arguments", "output"];
const MOST_UPSETS = 8, FITS_A_ROW = 80;
const BASES = {
  delivered: ["What was posted at the time of delivery", "No post was found."],
  "after due": ["What was posted after it was due", "Nothing, up to the next firing or for a day."],
  read: ["The words that were read, and any reading of them", ""],
  named: ["Posts and writes that name what was checked", "There are none."],
  quoted: ["Events that hold the words observed", ""],
  acts: ["The check quotes no event, so here is all that was posted or written", "No post or write was recorded."],
};

/** `view` is the run that is open: its `story`, `result`, own `rows` and `firings`, and `choose`, which selects. */
export function eventButton(row, { story, choose }) {
  return button(`.event${isTrouble(row) ? ".trouble" : ""}`, () => choose(row), { "data-key": row.key },
    h("time", row.time == null ? "no time" : story.clock.short(row.time)), h("span.who", whoOf(row, story)), h("span.what", describe(row)));
}

function usageFacts(usage) {
  const parts = [`${number(usage.prompt_tokens)} in`, `${number(usage.completion_tokens)} out`];
  if (usage.cached_tokens) parts.push(`${number(usage.cached_tokens)} cached`);
  return [["tokens", parts.join(", ") + (usage.estimated ? " (estimated)" : "")], ["billed", usage.cost ? dollars(usage.cost) : null]];
}

function eventDetail(row, view) {
  const { story } = view, isStored = row.key === row.seq, short = [], long = [];
  for (const [name, value] of ownFields(isStored ? parseExactly(story.lines[row.seq]) : row.fields)) {
    const other = REFERENCES.includes(name) && story.events[row.fields[name]];
    if (other) long.push(h("h4", name === "call" ? "ordered by" : spaced(name)), eventButton(other, view));
    else if (name === "usage") short.push(...usageFacts(row.fields.usage));
    else if (name === "latency" && row.kind === "model_call") short.push([name, duration(row.fields.latency * SECOND)]);
    else if (name === "quotes" && Array.isArray(value)) long.push(value.length > 0 && h("h4", "quotes"), value.map(block));
    else if (name === "arguments" && parsed(value)?.constructor === Object) long.push(h("h4", name), facts(Object.entries(parseExactly(value))));
    else if (LONG_FIELDS.includes(name) || spell(value).length > 100) long.push(h("h4", spaced(name)), block(value));
    else if (value !== false || !["injected", "failed"].includes(name)) short.push([spaced(name), value]);
  }
  return [
    h("h3", capital(spaced(row.kind)).replace(/^Api/, "API"), row.kind !== "log_error" && h("span.quiet", ` · ${whoOf(row, story)}`)),
    h("p.quiet", row.time == null ? "The log gives it no time within the run." : story.clock.full(row.time, true), isStored && ` · event ${row.seq}`),
    facts(short), long,
    row.kind === "tool_call" && row.fields.output == null && h("p.quiet", "No later request to the model has its result."),
    row.kind === "model_call" && exchangeView(story.exchange(row.seq)),
  ];
}

/**
 * The rows that are nearer to a firing than to any other time at which one was due. A fault cannot have caused what went
 * before it, so it goes with the next firing once this one is an hour old and has made its deliveries.
 */
function around(item, { firings, rows }) {
  const before = firings.findLast((other) => other.time < item.time), after = firings.find((other) => other.time > item.time);
  const [from, to] = [before ? (before.time + item.time) / 2 : -Infinity, after ? (item.time + after.time) / 2 : Infinity];
  const over = ({ time, firing }) => Math.max(time + HOUR, ...firing.delivered.map(Date.parse));
  const [since, until] = [before ? Math.min(from, over(before)) : from, Math.min(to, over(item))];
  return rows.filter((row) => (isUpset(row) ? row.time >= since && row.time < until : row.time >= from && row.time < to));
}

function firingFacts({ firing }, near, { clock }) {
  const stray = near.filter(({ kind, actor, fields }) => kind === "model_call" && actor !== "personas" && ["idle", "unattributed"].includes(fields.phase));
  const totals = stray.map((call) => tokensOf(call.fields.usage)), times = [...new Set([stray[0], stray.at(-1)].filter(Boolean).map((call) => clock.short(call.time)))];
  return facts([
    ["delivered", firing.delivered.map((at) => clock.full(Date.parse(at))).join("\n") || "never"],
    ["tokens on schedule", stray.length && firing.tokens === 0 ? "none" : number(firing.tokens)],
    ["tokens off schedule", stray.length ? `${number(totals.includes(null) ? null : sum(totals))}, ${times.length > 1 ? "from" : "at"} ${times.join(" to ")}` : null],
  ]);
}

function relatedView({ basis, events, total, day }, view) {
  const [title, none] = BASES[basis], text = view.story.events[events[0]]?.fields.text;
  return [
    h("div.related", h("h4", title, day && ` on ${day}`), total ? events.map((seq) => eventButton(view.story.events[seq], view)) : h("p.quiet", none),
      total > events.length && h("p.quiet", `The first ${events.length} of ${number(total)}.`)),
    basis !== "acts" && text?.length > FITS_A_ROW && [h("h4", total > 1 ? "The first, in full" : "In full"), block(text)],
  ];
}

function upsetsView(rows, title, view) {
  const upsets = rows.filter((row) => isTrouble(row) || isUpset(row));
  return upsets.length > 0 && h("div.related.upsets", h("h4", title), upsets.slice(0, MOST_UPSETS).map((row) => eventButton(row, view)),
    upsets.length > MOST_UPSETS && h("p.quiet", `The first ${MOST_UPSETS} of ${number(upsets.length)}.`));
}

function checkDetail(item, view) {
  const { story, result } = view, { firing, place } = item, check = result.checks[place], related = result.events_by_check[place];
  const near = firing ? around(item, view) : view.rows;
  return [
    h("h3", firing ? firing.automation ?? "Firing" : capital(check.name), " ", badge(check ? gradeOf(result, place) : firing.grade)),
    firing && h("p.quiet", `Due ${story.clock.full(item.time)}`),
    check && h(`div.${stateOf(check)}`, comparison(check), readingView(check)),
    firing && firingFacts(item, near, story), related && relatedView(related, view),
    !check?.ok && upsetsView(near, firing ? "Faults before this firing, and errors around it" : "Errors and faults meanwhile", view),
  ];
}

export const detailOf = (item, view) => (item.kind ? eventDetail(item, view) : checkDetail(item, view));
