// The list of runs, and the summary's tables.

function runRow({ run, place, variant }) {
  return h("tr",
    h("td", badge(run.outcome)), h("td", h("a", { href: `#/run/${place}` }, run.scenario), h("span.note.variant", { title: variant }, variant)),
    h("td", run.arm), h("td.quiet", run.model), h("td", evidenceTag(run.evidence)), h("td.figure", run.seed),
    h("td.prose", { title: run.reason }, h("div", run.reason)));
}

function runsView(index, groupNumber) {
  const group = index.groups[groupNumber], list = h("div"), total = h("span.quiet", { "aria-live": "polite" });
  const all = (group ? [group] : index.groups).flatMap(({ runs, variant, setup, window, moment: [step, delay] }) => {
    const traits = [window != null && `step=${step}, delay=${delay}`, variant, setup].filter(Boolean).join(", ");
    return runs.map((place) => ({ place, run: index.runs[place], variant: traits }));
  });
  const search = h("input", { type: "search", placeholder: "Filter runs", "aria-label": "Filter runs", oninput: refresh });
  const outcome = h("select", { "aria-label": "Outcome", onchange: refresh }, h("option", { value: "" }, "Any outcome"),
    tally(all.map(({ run }) => run)).map(([name, total]) => h("option", { value: name }, `${name} (${number(total)})`)));
  function refresh() {
    const words = search.value.toLowerCase().split(/\s+/);
    const shown = all.filter(({ run }) => {
      const text = [run.scenario, run.arm, run.model, run.evidence, run.outcome, run.reason].join(" ").toLowerCase();
      return [run.outcome, ""].includes(outcome.value) && words.every((word) => text.includes(word));
    });
    total.textContent = count(shown.length, "result");
    const headings = ["Outcome", "Scenario", "Arm", "Model", "Evidence", "Seed", "Reason"];
    fill(list, shown.length ? table(headings, shown, runRow) : h("p.card.empty", "No run matches."));
  }
  refresh();
  const title = group ? `${group.scenario} on ${group.arm}` : "Runs";
  return [h("div.title", h("h1", title), total, h("span.filters", search, outcome)), list];
}

function tablesView(index) {
  const cell = (text) => h(text === "0" || text === "-" ? "td.figure.zero" : /^[\d<>+$-].{0,17}$/.test(text) ? "td.figure" : "td", text);
  return [
    h("div.title", h("h1", "Statistics")),
    index.tables.map(({ title, note, columns, rows }) => h("section.block",
      h("h2", title), note && h("p.quiet", note), rows.length > 0 && table(columns, rows, (row) => h("tr", row.map(cell))))),
  ];
}
