// The summary's tables, as the terminal has them.

import { index } from "./data.js";
import { breakable, h, table } from "./dom.js";

export function statisticsView() {
  const cell = (text) => h(text === "0" || text === "-" ? "td.figure.zero" : /^[\d<>+$-].{0,17}$/.test(text) ? "td.figure" : "td.named", breakable(text));
  return [
    h("div.title", h("h1", "Statistics")),
    index.tables.map(({ title, note, columns, rows }) => h("section.block",
      h("h2", title), note && h("p.quiet", note), rows.length > 0 && table(columns, rows, (row) => h("tr", row.map(cell))))),
  ];
}
