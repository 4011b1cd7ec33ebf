// Two configurations, side by side.

import { go, link, pairLink } from "./address.js";
import { contest, verdict } from "./answer.js";
import { counted, index } from "./data.js";
import { h, select } from "./dom.js";
import { filterBar, groupsIn, noMatch } from "./filters.js";
import { columnHeading, columnsIn, grid, gridCell, notRun, rowHeading, rowsIn, within } from "./grid.js";
import { count, evidenceTag, isGraded, number } from "./words.js";

/** Those that the address names, or else two that differ somewhere. */
function chosen(asked) {
  const telling = index.contests.find(({ won, lost }) => won.length + lost.length) ?? index.contests[0];
  const usual = [...(telling?.groups.map((place) => index.groups[place]) ?? []), ...counted].map((group) => group.configuration);
  const a = usual.find(({ id }) => (asked.a ? id === asked.a : id !== asked.b));
  return [a, usual.find(({ id }) => (asked.b ? id === asked.b : id !== a?.id))];
}

function betterCell(rows, sides) {
  if (!rows.length) return notRun("not compared");
  const [won, lost, seeds] = ["won", "lost", "seeds"].map((name) => rows.flatMap((row) => row[name]).length);
  const row = rows.find(({ won, lost }) => won.length + lost.length) ?? rows[0], seed = row.won[0] ?? row.lost[0] ?? row.seeds[0];
  const atTheMoment = (groups) => groups.find(({ moment }) => `${moment}` === `${row.group.moment}`);
  const [a, b] = sides.map((groups) => atTheMoment(groups).runs.find((run) => run.seed === seed && isGraded(run)));
  const leads = [won > 0 && `A on ${number(won)}`, lost > 0 && `B on ${number(lost)}`].filter(Boolean).join(" and ") || "Neither, on any";
  return h("td.better", h(won + lost ? "b" : "span.quiet", `${leads} of ${count(seeds, rows.length > 1 ? "run" : "seed")}`), h("a", { href: pairLink(a, b) }, `Both runs of seed ${seed}`));
}

export function compareView(given) {
  const asked = { ...given, arm: null, model: null }, [a, b] = chosen(asked);
  if (!a || !b) return h("p.empty", "This report lacks one of those configurations. ", h("a", { href: link("compare") }, "Choose two"));
  const options = columnsIn(counted).map((each) => [each.id, each.name]);
  const picker = (side, own) => h("label", h("b", side.toUpperCase()),
    select(side, `Configuration ${side.toUpperCase()}`, options, own.id, (id) => go({ a: a.id, b: b.id, [side]: id })), evidenceTag(own.evidence));
  const groups = groupsIn(asked).filter(({ configuration }) => configuration === a || configuration === b);
  const found = contest(a, b, asked), contested = Map.groupBy(found.rows, ({ group }) => group.row), rows = rowsIn(groups, asked);
  const heading = (side, own) => columnHeading({ ...own, short: `${side}: ${own.short}` }, within(groups, own));
  return [
    h("div.title", h("h1", "Compare"), filterBar(asked, ["arm", "model"])),
    h("div.pickers", picker("a", a), picker("b", b)),
    a === b ? h("p.card.empty", "Choose two different configurations.") : [
      h("div.card.answer", h("p", verdict(found, asked))),
      rows.length ? grid(["Scenario", heading("A", a), heading("B", b), "Who did better"], rows, (row) => {
        const sides = [a, b].map((each) => within(row, each));
        return h("tr", rowHeading(row[0]), sides.map((side) => gridCell(side, asked)), betterCell(contested.get(row[0].row) ?? [], sides));
      }) : noMatch(),
    ],
    h("p.quiet.after", "On a seed where the outcomes agree, the obligations that were met decide, and then the firings and checks. To compare any two runs, tick them under Runs."),
  ];
}
