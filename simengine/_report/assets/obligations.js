// The share of obligations that were met, by kind and by configuration.

import { link, runLink } from "./address.js";
import { h } from "./dom.js";
import { filterBar, groupsIn, noMatch } from "./filters.js";
import { columnsIn, grid, notRun, within } from "./grid.js";
import { percent, totals } from "./shares.js";
import { count, distinct, evidenceLine, grouped, number } from "./words.js";

function shareCell(runs, kind) {
  const [met, missed, unclear] = totals(runs, kind);
  if (!(met + missed + unclear)) return notRun("none came up");
  const worst = runs.reduce((worst, run) => (totals([run], kind)[1] > totals([worst], kind)[1] ? run : worst));
  const href = missed || runs.length === 1 ? runLink(worst, { panel: "obligations", kind }) : link("runs", { group: worst.group.id });
  return h("td", h(`a.cell.${missed ? "bad" : met ? "good" : "none"}`, { href },
    h("span.tally", met + missed ? `${percent(met / (met + missed))}, ${number(met)} of ${number(met + missed)}` : "none could be read"),
    h("span.spread", { "aria-hidden": true }, [["good", met], ["bad", missed]].map(([tone, total]) => total > 0 && h(`span.${tone}`, { style: { flexGrow: total } }))),
    unclear > 0 && h("span.note", `${number(unclear)} unclear, left out`)));
}

function sharesView(groups) {
  const [{ scenario, variant, configuration }] = groups, columns = columnsIn(groups);
  const runs = columns.map((each) => within(groups, each).flatMap((group) => group.runs));
  const kinds = distinct(runs.flat().flatMap((run) => Object.keys(run.obligations)));
  const headings = columns.map((each, place) => [h("span.name", each.short), h("span.total", count(runs[place].length, "run"))]);
  return h("section.block",
    h("div.title", h("h2", scenario), h("span.note", { title: variant }, variant), evidenceLine(configuration.evidence)),
    grid(["Kind", ...headings], [null, ...kinds], (kind) => h("tr", h("th", { scope: "row" }, kind ?? h("b", "All kinds")), runs.map((own) => shareCell(own, kind)))));
}

export function obligationsView(asked) {
  const groups = groupsIn(asked).map((group) => ({ ...group, runs: group.runs.filter((run) => run.obligations) }));
  const rows = grouped(groups.filter((group) => group.runs.length), (group) => [group.scenario, group.row, group.configuration.evidence].join("\n"));
  return [
    h("div.title", h("h1", "Obligations met"), filterBar(asked, ["outcome"])),
    h("p.quiet", "A share with a miss opens the run that missed most of that kind."),
    rows.length ? rows.map(sharesView) : noMatch(),
  ];
}
