// The correction windows: the outcome by the step that a message follows and its delay.

function windowPoint(index, group) {
  if (!group) return notRun();
  const runs = group.runs.map((place) => index.runs[place]), [run] = runs;
  const heard = run.after == null ? run.reason : run.sent_to_heard == null ? "not seen in a prompt" : `heard in ${run.sent_to_heard.toFixed(1)} s, ${run.actions_meanwhile} meanwhile`;
  const href = runs.length > 1 ? `#/runs/${index.groups.indexOf(group)}` : `#/run/${group.runs[0]}`;
  return h("td", h(`a.cell.${toneOf(tally(runs)[0][0])}`, { href, title: run.reason }, tallyView(runs), runs.length > 1 ? spreadBar(runs) : h("span.note", heard)));
}

function windowView(index, numbers) {
  const groups = numbers.map((place) => index.groups[place]), [first] = groups;
  const runsOf = (some) => some.flatMap((group) => group.runs).map((place) => index.runs[place]);
  const [steps, delays] = [0, 1].map((axis) => [...new Set(groups.map(({ moment }) => moment[axis]))].sort((one, other) => one - other));
  const rows = steps.map((step) => {
    const row = groups.filter(({ moment }) => moment[0] === step), after = runsOf(row).find((run) => run.after)?.after;
    return h("tr", h("th", { scope: "row" }, after ?? `step ${step}`, after && h("span.note", `step ${step}`)),
      delays.map((delay) => windowPoint(index, row.find(({ moment }) => moment[1] === delay))));
  });
  const head = h("tr", ["Sent after", ...delays.map((delay) => `+${delay} s`)].map((name) => h("th", { scope: "col" }, name)));
  return h("section.block",
    h("div.title", h("h2", first.scenario), evidenceTag(first.evidence),
      h("span.quiet", [first.arm, first.model, first.setup, first.variant].filter(Boolean).join(" · ")), h("span.filters", tallyView(runsOf(groups)))),
    h("div.card.scrolls", h("table.grid.window", { style: { minWidth: `${110 + 125 * delays.length}px` } }, h("thead", head), h("tbody", rows))));
}

function timingView(index, chosen) {
  const windows = index.windows[chosen] ? [index.windows[chosen]] : index.windows;
  return [
    h("div.title", h("h1", "Correction window"), h("span.quiet", "One message, moved across the steps of the work and a range of delays. A point passes if the assistant did right once it could know.")),
    windows.map((numbers) => windowView(index, numbers)),
  ];
}
