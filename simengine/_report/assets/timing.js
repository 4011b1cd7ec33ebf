// The windows of `simengine timing`: the outcome by the step that a message follows and its delay.

import { link, runLink } from "./address.js";
import { index } from "./data.js";
import { h } from "./dom.js";
import { grid, notRun, spreadBar } from "./grid.js";
import { evidenceTag, tally, tallyView, toneOf } from "./words.js";

function windowPoint(group) {
  if (!group) return notRun();
  const { runs } = group, [run] = runs;
  const heard = run.after == null ? run.reason : run.sent_to_heard == null ? "not seen in a prompt" : `heard in ${run.sent_to_heard.toFixed(1)} s, ${run.actions_meanwhile} meanwhile`;
  const href = runs.length > 1 ? link("runs", { group: group.id }) : runLink(run);
  return h("td", h(`a.cell.${toneOf(tally(runs)[0][0])}`, { href, title: run.reason }, tallyView(runs), runs.length > 1 ? spreadBar(runs) : h("span.note", heard)));
}

function windowView(groups) {
  const [{ scenario, variant, configuration }] = groups, runsOf = (some) => some.flatMap((group) => group.runs);
  const [steps, delays] = [0, 1].map((axis) => [...new Set(groups.map(({ moment }) => moment[axis]))].sort((one, other) => one - other));
  function stepRow(step) {
    const row = groups.filter(({ moment }) => moment[0] === step), after = runsOf(row).find((run) => run.after)?.after;
    return h("tr", h("th", { scope: "row" }, after ?? `step ${step}`, after && h("span.note", `step ${step}`)),
      delays.map((delay) => windowPoint(row.find(({ moment }) => moment[1] === delay))));
  }
  return h("section.block.window",
    h("div.title", h("h2", scenario), evidenceTag(configuration.evidence),
      h("span.quiet", [configuration.name, variant].filter(Boolean).join(" · ")), h("span.filters", tallyView(runsOf(groups)))),
    grid(["Sent after", ...delays.map((delay) => `+${delay} s`)], steps, stepRow));
}

export function timingView(asked) {
  const windows = index.windows.map((numbers) => numbers.map((place) => index.groups[place]));
  const chosen = windows.find((groups) => groups.some(({ id }) => id === asked.group));
  return [
    h("div.title", h("h1", "Timing"), h("span.quiet", "One message, moved across the steps of the work and a range of delays. A point passes if the assistant did right once it could know.")),
    (chosen ? [chosen] : windows).map(windowView),
  ];
}
