// The grid of scenarios by configurations. Nothing in it is sorted by its results.

import { link, runLink } from "./address.js";
import { index } from "./data.js";
import { breakable, h, table } from "./dom.js";
import { withOutcome } from "./filters.js";
import { shareMet } from "./shares.js";
import { count, grouped, isGraded, number, tally, tallyView, toneOf } from "./words.js";

export const notRun = (words = "not run") => h("td", h("span.absent", words));

const runsOf = (groups) => groups.flatMap((group) => group.runs);

export function spreadBar(runs) {
  const parts = tally(runs).map(([outcome, total]) => h(`span.${toneOf(outcome)}`, { style: { flexGrow: total } }));
  return h("span.spread", { "aria-hidden": true }, parts);
}

export const rowsIn = (groups, asked) => grouped(groups, (group) => `${group.scenario}\n${group.variant}\n${group.row}`).filter((row) => withOutcome(row, asked));
export const columnsIn = (groups) => grouped(groups, ({ configuration }) => configuration.name + configuration.id).map(([first]) => first.configuration);
export const within = (groups, configuration) => groups.filter((group) => group.configuration === configuration);

export function rowHeading({ scenario, variant }) {
  const slash = scenario.indexOf("/") + 1;
  return h("th", { scope: "row" }, h("span.quiet", scenario.slice(0, slash)), h("wbr"), breakable(scenario.slice(slash)),
    variant && h("span.note", { title: variant }, variant), h("span.summary", index.summaries[scenario]));
}

export function gridCell(groups, asked) {
  if (!groups.length) return notRun();
  const [group] = groups, runs = runsOf(groups), alone = runs.length === 1, regressed = runs.some((run) => run.regression);
  let href = alone ? runLink(runs[0]) : link("runs", { group: group.id, seed: asked.seed });
  let note = alone ? runs[0].reason : asked.seed ? "" : group.rate ? `rate ${group.rate} (${group.interval})` : "nothing graded";
  const share = shareMet(runs);
  if (group.window != null) [href, note] = [link("timing", { group: group.id }), `timed at ${count(groups.length, "moment")}`];
  return h("td", h(`a.cell.${toneOf(tally(runs)[0][0])}${regressed ? ".regressed" : ""}`, { href, title: note },
    regressed && h("span.flag", "▼ regression"), tallyView(runs), !alone && spreadBar(runs), h("span.note", note),
    share && h("b.share", `met ${share}`)));
}

export function columnHeading(configuration, groups) {
  const runs = runsOf(groups), graded = runs.filter(isGraded), passed = runs.filter((run) => run.outcome === "pass");
  const others = tally(runs).filter(([outcome]) => !["pass", "fail"].includes(outcome)).map(([outcome, total]) => `, ${number(total)} ${outcome}`);
  const total = graded.length ? `${number(passed.length)} of ${number(graded.length)} passed` : "nothing graded";
  return [h("span.name", { title: [configuration.arm, configuration.model].join(" ") }, configuration.short), h("span.total", total, others)];
}

export function grid(headings, rows, draw) {
  const card = table(headings, rows, draw, ".grid");
  card.firstChild.style.minWidth = `calc(var(--first) + ${headings.length - 1} * var(--column))`;
  return card;
}

export function outcomeGrid(groups, asked) {
  const columns = columnsIn(groups);
  return grid(["Scenario", ...columns.map((each) => columnHeading(each, within(groups, each)))], rowsIn(groups, asked), (row) => (
    h("tr", rowHeading(row[0]), columns.map((each) => gridCell(within(row, each), asked)))
  ));
}
