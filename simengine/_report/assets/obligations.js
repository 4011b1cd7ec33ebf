// The share of obligations that were met, by kind and by configuration; and one run's list of them.

import { link, runLink } from "./address.js";
import { button, h, list } from "./dom.js";
import { filterBar, groupsIn, noMatch, passing } from "./filters.js";
import { columnsIn, grid, notRun, within } from "./grid.js";
import { count, distinct, evidenceLine, glyph, grouped, number, sum } from "./words.js";

const GRADES = new Map([[false, "fail"], [null, "unclear"], [true, "pass"]]); // in the order of a run's list

/** Gives how many were met, missed and unclear: of one kind, or with none given of all. */
function totals(runs, kind) {
  const counts = runs.flatMap(({ obligations }) => Object.entries(obligations)).filter(([own]) => kind == null || own === kind);
  return [0, 1, 2].map((place) => sum(counts.map(([, each]) => each[place])));
}

/** Only none is 0%, and only all is 100%. */
const percent = (share) => (share > 0 && share < 0.01 ? "<1%" : share > 0.99 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`);

function shareCell(runs, kind) {
  const [met, missed, unclear] = totals(runs, kind);
  if (!(met + missed + unclear)) return notRun("none came up");
  const worst = runs.reduce((worst, run) => (totals([run], kind)[1] > totals([worst], kind)[1] ? run : worst));
  const href = missed || runs.length === 1 ? runLink(worst, { panel: "obligations" }) : link("runs", { group: worst.group.id });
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
  const groups = groupsIn(asked).map((group) => ({ ...group, runs: passing(group.runs, asked).filter((run) => run.obligations) }));
  const rows = grouped(groups.filter((group) => group.runs.length), (group) => [group.scenario, group.row, group.configuration.evidence].join("\n"));
  return [
    h("div.title", h("h1", "Obligations met"), filterBar(asked)),
    h("p.quiet", "A cell with a miss opens the run that missed most of that kind."),
    rows.length ? rows.map(sharesView) : noMatch(),
  ];
}

/** A panel of a run's page: its title, and what draws it. `show` is as for the checks. */
export function obligationsPanel({ obligations }, show) {
  const [missed, unclear, met] = [...GRADES.keys()].map((state) => obligations.filter((each) => each.met === state));
  const row = ({ kind, title, due, met, cause, check }) => h(`div.check.obligation${met === false ? ".failed" : ""}`, { "data-key": `check${check}` },
    h("div.heading", glyph(GRADES.get(met)), h("span", h("span.name", title), h("span.quiet", ` — ${kind}${due ? `, due ${due}` : ""}`)),
      show && check != null && !met && button(".link", () => show(check), "Show evidence")),
    cause && h("p.cause", cause.startsWith(`${title}: `) ? cause.slice(title.length + 2) : cause));
  const title = `Obligations · ${number(met.length)} of ${number(obligations.length)} met${unclear.length ? `, ${number(unclear.length)} unclear` : ""}`;
  return obligations.length > 0 && [title, () => list([...missed, ...unclear, ...met], row)];
}
