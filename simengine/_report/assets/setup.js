// How a run was set up: the command that repeats it, all its settings, and what it spent.

import { button, facts, h } from "./dom.js";
import { dollars, number } from "./words.js";

const PHASES = { setup: "set-up", firing: "firings", change: "changes", repair: "repairs", idle: "off schedule", unattributed: "off schedule", personas: "the people's voices" };
const BLANK = "[key]";

export function commandView({ command }) {
  if (!command) return null;
  // A line would break after either dash of an option.
  const pieces = command.text?.split(/(?<= )(--[a-z-]{1,20})/).map((piece, place) => (place % 2 ? h("span.figure", piece) : piece));
  const text = h("pre", { tabindex: 0 }, pieces), copy = button(".copy", write, { "aria-live": "polite" }, "Copy");
  async function write() {
    getSelection().selectAllChildren(text); // if the page may not write to the clipboard, the reader can
    const done = await navigator.clipboard?.writeText(command.text).then(() => true, () => false);
    copy.textContent = done || document.execCommand("copy") ? "Copied" : "Selected";
  }
  const notes = [...command.notes, command.text?.includes(BLANK) && `Put your own key in place of ${BLANK}.`].filter(Boolean);
  return h("div.command", command.text && h("div", { role: "group", "aria-label": "The command that repeats this run" }, text, copy),
    notes.length > 0 && h("p.quiet", notes.join(" ")));
}

export function tokenFacts({ tokens, firings, cost, real_time_cost: inRealTime, tokens_estimated: estimated, ledger }) {
  if (ledger?.calls === 0) return [];
  const unit = estimated ? "estimated tokens" : "tokens";
  // Without a schedule, a scenario's phases say nothing about what a call was for.
  const label = (phase) => (firings.length || phase === "personas" ? `${unit}, ${PHASES[phase] ?? phase}` : unit);
  const byLabel = Map.groupBy(Object.entries(tokens).filter(([phase, total]) => total || (total == null && phase !== "idle")), ([phase]) => label(phase));
  return [
    ...[...byLabel].map(([name, parts]) => [name, number(parts.reduce((all, [, total]) => (all == null || total == null ? null : all + total), 0))]),
    ...(cost ? [["billed", dollars(cost)], ["cost in real time", dollars(inRealTime)]] : []),
  ];
}

export function setupView(story, result) {
  const section = (title, values) => {
    const pairs = (Array.isArray(values) ? values : Object.entries(values ?? {})).filter(([, value]) => value != null);
    return pairs.length > 0 && [h("h4", title), facts(pairs)];
  };
  const { digest, stopped_by, asked_pace, unconfirmed } = result;
  return h("div.padded",
    Object.entries(story.settings ?? {}).map(([title, values]) => section(title, values)),
    section("Spent", tokenFacts(result)), section("Points", result.points), section("Metrics", result.metrics),
    section("The run", { folder: story.folder, digest, "stopped by": stopped_by, "pace first asked for": asked_pace, unconfirmed }));
}
