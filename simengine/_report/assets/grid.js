// The overview: arms by scenarios, in a table for each kind of evidence. Nothing is sorted by its results.

const byName = (one, other) => one.localeCompare(other, "en", { numeric: true });

const notRun = () => h("td", h("span.absent", { role: "img", title: "not run", "aria-label": "not run" }, "·"));

const breakable = (name) => name.split(/(?<=_)/).map((word) => [h("wbr"), word]);

function grouped(items, key) {
  return [...Map.groupBy(items, key)].sort(([one], [other]) => byName(one, other)).map(([, alike]) => alike);
}

function tally(runs) {
  const found = Map.groupBy(runs, (run) => run.outcome);
  return OUTCOMES.filter((outcome) => found.has(outcome)).map((outcome) => [outcome, found.get(outcome).length]);
}

function tallyView(runs) {
  return h("span.tally", tally(runs).map(([outcome, total]) => (
    h("span", glyph(outcome), runs.length > 1 ? `${number(total)} ${outcome}` : outcome)
  )));
}

function spreadBar(runs) {
  const parts = tally(runs).map(([outcome, total]) => h(`span.${toneOf(outcome)}`, { style: { flexGrow: total } }));
  return h("span.spread", { "aria-hidden": true }, parts);
}

function gridCell(index, groups) {
  if (!groups.length) return notRun();
  const [group] = groups, places = groups.flatMap((each) => each.runs), runs = places.map((place) => index.runs[place]);
  const worst = tally(runs)[0][0], alone = runs.length === 1;
  let href = alone ? `#/run/${places[0]}` : `#/runs/${index.groups.indexOf(group)}`;
  let note = alone ? runs[0].reason : group.rate ? `rate ${group.rate} (${group.interval})` : "nothing graded";
  if (group.window != null) [href, note] = [`#/timing/${group.window}`, `timed at ${groups.length} moments`];
  return h("td", h(`a.cell.${toneOf(worst)}`, { href, title: note }, tallyView(runs), !alone && spreadBar(runs), h("span.note", note)));
}

function gridTable(index, groups) {
  const columnOf = (group) => JSON.stringify([group.arm, group.model, group.setup]);
  const columns = grouped(groups, columnOf).map(([first]) => first);
  const rows = grouped(groups, (group) => JSON.stringify([group.scenario, group.variant, group.window != null]));
  const heading = ({ arm, model, setup }) => h("th", { scope: "col" }, h("span.name", arm), h("span.note", [model, setup].filter(Boolean).join(" · ")));
  const body = h("tbody");
  const more = paged(body, rows, (row) => {
    const [{ scenario, variant }] = row, slash = scenario.indexOf("/") + 1;
    return h("tr",
      h("th", { scope: "row" }, h("span.quiet", scenario.slice(0, slash)), breakable(scenario.slice(slash)),
        variant && h("span.note", { title: variant }, variant)),
      columns.map((column) => gridCell(index, row.filter((group) => columnOf(group) === columnOf(column)))));
  });
  const head = h("thead", h("tr", h("th", { scope: "col" }, "Scenario"), columns.map(heading)));
  return h("div.card.scrolls", h("table.grid", { style: { minWidth: `calc(${columns.length + 1} * var(--column))` } }, head, body), more);
}

function baselineView(regressions) {
  if (!regressions.length) return h("p.notice.good", glyph("pass"), " No regression against the baseline.");
  const list = h("ul");
  return h("div.notice.bad", glyph("fail"), ` ${count(regressions.length, "regression")} against the baseline`,
    list, paged(list, regressions, (text) => h("li", text), 10));
}

function gridView(index) {
  const runsOf = (groups) => groups.flatMap((group) => group.runs).map((place) => index.runs[place]);
  const sizes = ["scenario", "arm"].map((name) => count(new Set(index.runs.map((run) => run[name])).size, name));
  return [
    h("div.title", h("h1", "Overview"), h("span.quiet", [count(index.runs.length, "result"), ...sizes].join(" · "))),
    index.differences.map((text) => h("p.quiet", `Differs from the baseline: ${text}`)),
    index.regressions && baselineView(index.regressions),
    grouped(index.groups, (group) => group.evidence).map((groups) => h("section.block",
      h("div.title.apart", evidenceLine(groups[0].evidence), tallyView(runsOf(groups))), gridTable(index, groups))),
    index.groups.some((group) => group.runs.length > 1) &&
      h("p.quiet", "A rate is pass and degraded, out of those and fail, with its 95% interval. A cell has the tint of its worst grade."),
  ];
}
