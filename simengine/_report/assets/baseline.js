// What got worse than in the baseline, with a way to the two runs that show it.

import { pairLink, runLink } from "./address.js";
import { index } from "./data.js";
import { fold, h, list } from "./dom.js";
import { count, glyph } from "./words.js";

const SHOWN = 3;

function pairLine([earlier, now]) {
  return h("div.pair", `Seed ${now.seed}: `, h("a", { href: runLink(earlier) }, `baseline (${earlier.outcome})`), " · ",
    h("a", { href: runLink(now) }, `now (${now.outcome})`), " · ", h("a", { href: pairLink(earlier, now) }, "side by side"));
}

function lossLine({ reason, pairs: [first, ...rest] }) {
  const [, { scenario, name }] = first;
  return h("div.loss", h("b", `${scenario}, ${name}`), `: ${reason}`, pairLine(first),
    rest.length > 0 && fold(count(rest.length, "more seed"), () => rest.map(pairLine)));
}

export function baselineView() {
  if (!index.baseline) return null;
  const { total, losses, others, differences } = index.baseline, lines = [...losses, ...others];
  return h(`div.notice.baseline.${total ? "bad" : "good"}`,
    h("p.heading", glyph(total ? "fail" : "pass"), h("strong", `${total ? count(total, "regression") : "No regression"} against the baseline`)),
    list(lines, (line) => (line.pairs ? lossLine(line) : h("div.loss", line)), SHOWN),
    differences.map((text) => h("p.quiet", `Differs from the baseline: ${text}`)));
}

/** On the page of a run. A report of one run has no overview to open on, so that page says it all. */
export function regressionOf(run) {
  if (index.runs.length === 1 && run.group) return baselineView();
  if (!run.regression) return null;
  const { earlier, loss } = run.regression;
  return h("div.notice.baseline.bad", h("p.heading", glyph("fail"), h("strong", "A regression against the baseline")),
    lossLine({ reason: loss.reason, pairs: [[earlier, run]] }));
}
