// The overview: the answer in words, and then a grid for each kind of evidence.

import { link } from "./address.js";
import { answer } from "./answer.js";
import { baselineView } from "./baseline.js";
import { counted, index } from "./data.js";
import { h, list } from "./dom.js";
import { filterBar, groupsIn, noMatch, withOutcome } from "./filters.js";
import { outcomeGrid } from "./grid.js";
import { bisectionAnswer, huntAnswer } from "./searches.js";
import { count, evidenceLine, grouped } from "./words.js";

const SHOWN_ANSWERS = 5;

export function overview(asked) {
  const groups = groupsIn(asked), runs = groups.flatMap((group) => group.runs), comparable = counted.length > 0;
  const kinds = grouped(groups, (group) => group.configuration.evidence);
  const sizes = [count(runs.length, "result"), count(new Set(runs.map((run) => run.scenario)).size, "scenario")];
  const { name, short, model } = index.configurations[0];
  if (name !== short) sizes.push(`all with ${model}`);
  const searches = [
    ...index.hunts.map((hunt) => h("p", huntAnswer(hunt), " ", h("a", { href: link("hunts") }, "See the hunt"))),
    ...index.bisections.map((found) => h("p", bisectionAnswer(found), " ", h("a", { href: link("bisections") }, "See the releases"))),
  ];
  return [
    h("div.title", h("h1", "Overview"), comparable && [h("span.quiet", sizes.join(" · ")), filterBar(asked)]),
    baselineView(),
    searches.length > 0 && h("div.card.answer", searches),
    kinds.map((alike) => h("section.block",
      h("div.card.answer", list(answer(alike, asked), (line) => line, SHOWN_ANSWERS), evidenceLine(alike[0].configuration.evidence)),
      withOutcome(alike, asked) ? outcomeGrid(alike, asked) : noMatch())),
    comparable && !groups.length && noMatch(),
    groups.some((group) => group.runs.length > 1) &&
      h("p.quiet", "The rate is the share of graded seeds that passed or were degraded, with its 95% interval. The tint is that of the worst outcome."),
  ];
}
