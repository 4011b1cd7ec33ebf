// A run's checks, failures first, each with a way to its evidence.

const BASES = {
  delivered: ["What was posted at the time of delivery", "No post was found."],
  "after due": ["What the assistant posted after it was due", "The assistant posted nothing."],
  read: ["The words that were read, and any reading of them", ""],
  quoted: ["Events that hold the words observed", ""],
  acts: ["The check quotes no event. All that the assistant posted or wrote", "The assistant posted and wrote nothing."],
};

const stateOf = (check) => (check.ok ? "passed" : check.unclear ? "unclear" : "failed");
const STATE_ORDER = ["failed", "unclear", "passed"];

function comparison({ expected, actual }) {
  return h("div.comparison", h("div", h("h4", "Expected"), h("p", expected)), h("div", h("h4", "Actual"), h("p", actual)));
}

function readingView({ quote, read_by: model, unclear }) {
  const how = model ? `Read by the model ${model}` : unclear ? "Nobody could read this, so it neither passed nor failed" : "Read exactly";
  return Boolean(quote || model || unclear) && h("div.reading", h("h4", how), quote && h("blockquote", quote));
}

function checksTitleOf(checks) {
  const tally = (state) => checks.filter((check) => stateOf(check) === state).length;
  const failed = tally("failed"), unclear = tally("unclear");
  return `Checks · ${failed ? `${number(failed)} of ${number(checks.length)} failed` : number(checks.length)}${unclear ? `, ${number(unclear)} unclear` : ""}`;
}

function relatedView({ basis, events, total }, timeline) {
  const [title, none] = BASES[basis];
  return h("div.related", h("h4", title), total ? events.map((seq) => eventButton(timeline.events[seq], timeline)) : h("p.quiet", none),
    total > events.length && h("p.quiet", `The first ${events.length} of ${number(total)}.`));
}

function checkRow({ check, place }, result, timeline) {
  const grade = check.unclear ? "unclear" : result.firings[place]?.grade ?? (check.ok ? "pass" : "fail");
  const related = result.events_by_check[place];
  const slot = timeline?.slots.find((slot) => slot.check === place), found = h("div");
  function follow() {
    const items = [slot, ...related.events.map((seq) => timeline.events[seq])].filter(Boolean);
    if (!slot) fill(found, relatedView(related, timeline));
    if (items.length) timeline.frameAround(items);
    timeline.select(items[0]);
  }
  return h(`div.check.${stateOf(check)}`,
    h("div.heading", glyph(grade), h("span.name", check.name),
      check.ok && check.actual !== check.expected && h("span.what", { title: check.actual }, check.actual),
      timeline && related && button(".link", follow, "Show evidence")),
    !check.ok && comparison(check), readingView(check), found);
}

function checksView(result, timeline) {
  if (!result.checks.length) return h("p.empty", "Nothing was checked in this run.");
  const rank = ({ check }) => STATE_ORDER.indexOf(stateOf(check));
  const checks = result.checks.map((check, place) => ({ check, place })).sort((one, other) => rank(one) - rank(other));
  const list = h("div");
  return [list, paged(list, checks, (entry) => checkRow(entry, result, timeline), 100)];
}
