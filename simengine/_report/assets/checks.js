// A run's checks, failures first, each with a way to its evidence.

const BASES = {
  delivered: ["What was posted at the time of delivery", "No post was found."],
  "after due": ["What the assistant posted after it was due", "The assistant posted nothing."],
  quoted: ["Events that hold the words observed", ""],
  acts: ["The check quotes no event. All that the assistant posted or wrote", "The assistant posted and wrote nothing."],
};

function comparison({ expected, actual }) {
  return h("div.comparison", h("div", h("h4", "Expected"), h("p", expected)), h("div", h("h4", "Actual"), h("p", actual)));
}

function relatedView({ basis, events, total }, timeline) {
  const [title, none] = BASES[basis];
  return h("div.related", h("h4", title), total ? events.map((seq) => eventButton(timeline.events[seq], timeline)) : h("p.quiet", none),
    total > events.length && h("p.quiet", `The first ${events.length} of ${number(total)}.`));
}

function checkRow({ check, place }, result, timeline) {
  const grade = result.firings[place]?.grade ?? (check.ok ? "pass" : "fail"), related = result.events_by_check[place];
  const slot = timeline?.slots.find((slot) => slot.check === place), found = h("div");
  function follow() {
    const items = [slot, ...related.events.map((seq) => timeline.events[seq])].filter(Boolean);
    if (!slot) fill(found, relatedView(related, timeline));
    if (items.length) timeline.frameAround(items);
    timeline.select(items[0]);
  }
  return h(`div.check${check.ok ? "" : ".failed"}`,
    h("div.heading", glyph(grade), h("span.name", check.name),
      check.ok && check.actual !== check.expected && h("span.what", { title: check.actual }, check.actual),
      timeline && related && button(".link", follow, "Show evidence")),
    !check.ok && comparison(check), found);
}

function checksView(result, timeline) {
  if (!result.checks.length) return h("p.empty", "Nothing was checked in this run.");
  const checks = result.checks.map((check, place) => ({ check, place })).sort((one, other) => one.check.ok - other.check.ok);
  const list = h("div");
  return [list, paged(list, checks, (entry) => checkRow(entry, result, timeline), 100)];
}
