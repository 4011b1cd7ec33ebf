// The page of one run.

import { note, pairLink, runLink } from "./address.js";
import { regressionOf } from "./baseline.js";
import { checksTitleOf, checksView, worstFirst } from "./checks.js";
import { SECOND } from "./clock.js";
import { index, runs } from "./data.js";
import { detailOf } from "./detail.js";
import { button, fill, h, select } from "./dom.js";
import { byTime, isAction, isTrouble } from "./events.js";
import { errorsPanel, eventsPanel, obligationsPanel, tabbed } from "./panels.js";
import { commandView, setupView } from "./setup.js";
import { loadStory, rowsOf } from "./story.js";
import { Timeline } from "./timeline.js";
import { badge, duration, evidenceLine, number } from "./words.js";

const MOST_RIVALS = 200;

function others(run) {
  const parts = index.runs.filter((other) => other.story === run.story).sort((one, other) => one.part - other.part);
  const rivals = index.runs.filter((other) => other.scenario === run.scenario && other !== run)
    .sort((one, other) => (other.seed === run.seed) - (one.seed === run.seed)).slice(0, MOST_RIVALS);
  const named = (other) => [other.id, `${other.outcome}: ${other.name}, seed ${other.seed}${other.group.variant && !other.group.hunted ? `, ${other.group.variant}` : ""}`];
  return h("div.filters",
    parts.length > 1 && select("part", "Cell of the conversation", parts.map(({ id, scenario, outcome }) => [id, `${scenario}: ${outcome}`]), run.id, (id) => (location.hash = runLink({ id }))),
    rivals.length > 0 && select("rival", "Compare with", [["", "Compare with…"], ...rivals.map(named)], "", (id) => (location.hash = pairLink(run, { id }))));
}

function runHeading(run, story, result) {
  const time = result.virtual_seconds && `${duration(result.virtual_seconds * SECOND)} in ${duration(result.real_seconds * SECOND)}`;
  return h("div.run-heading",
    h("div.title", h("h1", run.scenario), badge(run.outcome), h("span.quiet", [run.name, `seed ${run.seed}`, time].filter(Boolean).join(" · ")), others(run)),
    h("p.quiet.about", index.summaries[run.scenario]), h("p.reason", result.reason), regressionOf(run), commandView(story), evidenceLine(result.evidence));
}

function interactive(story, result, asked) {
  const checkAt = (place) => ({ place, key: `check${place}` });
  const firings = result.firings.map((firing, place) => ({ ...checkAt(place), firing, time: Date.parse(firing.due) }));
  const itemOf = (place) => firings[place] ?? (result.checks[place] && checkAt(place));
  const eventsOf = (item) => (result.events_by_check[item.place]?.events ?? []).map((seq) => story.events[seq]);
  const view = { story, result, rows: rowsOf(story, result), firings: firings.toSorted(byTime), choose, marked };
  const content = h("div"), close = button(".close", dismiss, { "aria-label": "Close the selection" }, "✕");
  const detail = h("section.card.detail", { id: "detail", tabindex: 0, "aria-label": "Selection" }, close, content);
  let selected, listing, opened = false;
  const timeline = new Timeline(story, result, view.firings, {
    onSelect: choose,
    onMove() {
      if (!opened) return;
      note({ from: Math.round(timeline.from), to: Math.round(timeline.to) });
      clearTimeout(listing);
      listing = setTimeout(() => events.element.isConnected && events.refresh(), 120);
    },
  });
  const events = eventsPanel(view, timeline, asked);

  function marked(element) {
    element.classList.toggle("selected", element.dataset.key === `${selected?.key}`);
    return element;
  }
  function show(item, stay) {
    const hadFocus = detail.contains(document.activeElement);
    selected = item;
    fill(content, item ? detailOf(item, view) : h("p.empty", "Select a firing, a check or an event to see it here. Drag to pan; double-click, or click and scroll, to zoom."));
    detail.scrollTop = 0;
    if (hadFocus) detail.focus({ preventScroll: true });
    timeline.mark(item?.lane ? item : item && eventsOf(item)[0], stay);
    for (const element of document.querySelectorAll(`.panel .selected, .panel [data-key="${item?.key}"]`)) marked(element);
  }
  function choose(item) {
    show(item);
    detail.classList.add("chosen");
    note({ select: item.key });
    // On a narrow screen the selection rises over the foot of the page, where it may hide what was tapped.
    if (getComputedStyle(detail).position === "fixed" && document.activeElement.closest(".panel")) document.activeElement.scrollIntoView({ block: "nearest" });
  }
  function dismiss() {
    detail.classList.remove("chosen");
    document.querySelector(".panel .selected button, .panel button.selected")?.focus({ preventScroll: true });
    note({ select: null });
  }
  function follow(place) {
    const item = itemOf(place), times = [item, ...eventsOf(item)].map((each) => each.time).filter(Number.isFinite);
    if (times.length) timeline.frameAround(Math.min(...times) - 8 * SECOND, Math.max(...times) + 8 * SECOND);
    choose(item);
  }

  // It opens on what was done, and not on the idle hours around that; and on the first thing that went wrong.
  const [first, last] = [view.rows.find(isAction), view.rows.findLast(isAction)], hasZoom = +asked.to > +asked.from;
  if (hasZoom) timeline.show(+asked.from, +asked.to);
  else if (first) timeline.frameAround(first.time, Math.max(last.time, view.firings.at(-1)?.time ?? last.time));
  else timeline.show(timeline.start, timeline.end);
  const named = asked.select && (asked.select.startsWith("check") ? itemOf(+asked.select.slice(5)) : [...story.errors, ...story.rows].find((row) => `${row.key}` === asked.select));
  const worst = result.obligations.find(({ kind, met }) => kind === asked.kind && met === false)?.check ?? worstFirst(result)[0];
  const wrong = result.checks[worst]?.ok === false ? itemOf(worst) : result.outcome === "error" && view.rows.findLast(isTrouble);
  show(named || wrong || view.rows.find((row) => row.kind === "message") || first, hasZoom);
  detail.classList.toggle("chosen", Boolean(named));
  opened = true;

  const errors = [...view.rows.filter(isTrouble), ...story.errors.filter((error) => error.time == null)];
  const panels = tabbed({
    obligations: obligationsPanel(result, asked, follow),
    checks: [checksTitleOf(result.checks), () => checksView(result, follow)],
    events: [`Events · ${number(story.rows.length)}`, () => (events.refresh(), events.element)],
    errors: errors.length > 0 && [`Errors · ${number(errors.length)}`, () => errorsPanel(errors, view)],
    settings: ["Settings", () => setupView(story, result)],
  }, asked.panel ?? (result.checks.length ? null : errors.length ? "errors" : "events"));
  for (const element of panels.querySelectorAll("[data-key]")) marked(element);
  return h("div.panes", timeline.element, panels, detail);
}

export async function runView(asked) {
  const run = runs.get(asked.id);
  if (!run) return h("p.empty", "That run is not in this report.");
  const story = await loadStory(run.story), result = story.results[run.part];
  if (!story.missing) return [runHeading(run, story, result), interactive(story, result, asked)];
  const panels = {
    obligations: obligationsPanel(result, asked),
    checks: [checksTitleOf(result.checks), () => checksView(result)],
    settings: ["Settings", () => setupView(story, result)],
  };
  return [runHeading(run, story, result), h("p.notice", story.missing), tabbed(panels, asked.panel)];
}
