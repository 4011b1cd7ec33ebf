// The list of runs.

import { go, link, note, runLink } from "./address.js";
import { index, runs } from "./data.js";
import { breakable, button, fill, h, table } from "./dom.js";
import { filterBar, noMatch, passing } from "./filters.js";
import { badge, count, evidenceTag } from "./words.js";

function variantOf({ window, variant, hunted, moment: [step, delay] }) {
  return hunted ? "played by a hunt" : [window != null && `step=${step}, delay=${delay}`, variant].filter(Boolean).join(", ");
}

function runRow(run, picked, pick) {
  const variant = variantOf(run.group), label = `Compare ${run.scenario}, ${run.name}, seed ${run.seed}`;
  return h("tr",
    h("th", { scope: "row" }, h("div.picked",
      h("input", { type: "checkbox", value: run.id, checked: picked.includes(run.id), "aria-label": label, onchange: pick }),
      h("div", h("a", { href: runLink(run) }, breakable(run.scenario)), variant && h("span.note.variant", { title: variant }, variant)))),
    h("td.figure", badge(run.outcome), run.regression && h("span.flag", "▼ regression")), h("td.named", run.name), h("td.figure", run.seed),
    h("td", evidenceTag(run.group.configuration.evidence)), h("td.prose", { title: run.reason }, h("div", run.reason)));
}

export function runsView(asked) {
  const all = passing(index.runs, asked).filter((run) => !asked.group || run.group.id === asked.group);
  const group = index.groups.find(({ id }) => id === asked.group);
  const rows = h("div"), total = h("span.quiet", { "aria-live": "polite" }), tray = h("div.tray", { "aria-live": "polite" });
  const search = h("input", { id: "find", type: "search", value: asked.find, placeholder: "Search", "aria-label": "Search runs", oninput });
  let picked = (asked.pick?.split(" ") ?? []).filter((id) => runs.has(id));
  function oninput() {
    note({ find: search.value });
    refresh();
  }
  function pick({ target }) {
    picked = (target.checked ? [...picked, target.value] : picked.filter((id) => id !== target.value)).slice(-2);
    for (const box of rows.querySelectorAll("input")) box.checked = picked.includes(box.value);
    note({ pick: picked.join(" ") });
    showTray();
  }
  function showTray() {
    const [a, b] = picked;
    fill(tray, b ? h("a", { href: link("pair", { a, b }) }, "Compare these two runs") : "Tick one more run to compare them.").hidden = !a;
  }
  function refresh() {
    const words = search.value.toLowerCase().split(/\s+/);
    const shown = all.filter((run) => {
      run.words ??= [run.scenario, variantOf(run.group), run.outcome, run.name, run.reason].join(" ").toLowerCase();
      return words.every((word) => run.words.includes(word));
    });
    total.textContent = count(shown.length, "result");
    const headings = ["Scenario", "Outcome", "Configuration", "Seed", "Evidence", "Reason"];
    fill(rows, shown.length ? table(headings, shown, (run) => runRow(run, picked, pick)) : noMatch());
  }
  refresh();
  showTray();
  const filters = filterBar(asked);
  filters.prepend(search);
  return [
    h("div.title", h("h1", group ? `${group.scenario}, ${group.configuration.name}` : "Runs"), total,
      asked.group && button(".link", () => go({ group: null }), "All runs"), filters),
    rows, tray,
  ];
}
