// The panels under a run's timeline, and their tabs.

import { note } from "./address.js";
import { eventButton } from "./detail.js";
import { button, fill, h, list } from "./dom.js";
import { describe, whoOf } from "./events.js";
import { firstFrom } from "./lanes.js";
import { glyph, number } from "./words.js";

const GRADES = new Map([[false, "fail"], [null, "unclear"], [true, "pass"]]); // in the order of a run's list

/** Gives its title, and what draws it. `show` is as for the checks. Those of the kind that was asked for come first. */
export function obligationsPanel({ obligations }, asked, show) {
  const [missed, unclear, met] = [...GRADES.keys()].map((state) => obligations.filter((each) => each.met === state));
  const row = ({ kind, title, due, met, cause, check }) => h(`div.check.obligation${met === false ? ".failed" : ""}`, { "data-key": `check${check}` },
    h("div.heading", glyph(GRADES.get(met)), h("span", h("span.name", title), h("span.quiet", ` — ${kind}${due ? `, due ${due}` : ""}`)),
      show && check != null && !met && button(".link", () => show(check), "Show events")),
    cause && h("p.cause", cause.startsWith(`${title}: `) ? cause.slice(title.length + 2) : cause));
  const title = `Obligations · ${number(met.length)} of ${number(obligations.length)} met${unclear.length ? `, ${number(unclear.length)} unclear` : ""}`;
  return obligations.length > 0 && [title, () => list([...missed, ...unclear, ...met].sort((one, other) => (other.kind === asked.kind) - (one.kind === asked.kind)), row)];
}

/** The events that are in view on the timeline. The filter searches each row's words as the list shows them. */
export function eventsPanel(view, timeline, asked) {
  const { story } = view, { rows } = story, shown = h("div"), tally = h("span.quiet", { "aria-live": "polite" });
  const search = h("input", { id: "find", type: "search", value: asked.find, placeholder: "Filter events", "aria-label": "Filter events", oninput });
  const wordsOf = (row) => (row.words ??= [story.clock.short(row.time), whoOf(row, story), describe(row)].join(" "));
  function oninput() {
    note({ find: search.value });
    refresh();
  }
  function refresh() {
    const phrase = search.value.trim().replace(/\s+/g, " "), pattern = new RegExp(phrase.replace(/\W/g, "\\$&"), "i");
    const matching = phrase ? rows.filter((row) => pattern.test(wordsOf(row))) : rows;
    const inView = matching.slice(firstFrom(matching, timeline.from), firstFrom(matching, timeline.to + 1)), outside = matching.length - inView.length;
    const whole = () => (timeline.show(timeline.start, timeline.end), search.focus({ preventScroll: true }));
    fill(tally, `${number(inView.length)} of ${number(rows.length)}`, outside > 0 && [" · ", button(".link", whole, `Show ${number(outside)} more, out of view`)]);
    const hadFocus = shown.contains(document.activeElement) && document.activeElement.dataset.key;
    fill(shown, list(inView, (row) => view.marked(eventButton(row, view))));
    if (hadFocus) shown.querySelector(`[data-key="${hadFocus}"]`)?.focus({ preventScroll: true });
  }
  return { element: h("div", h("div.bar", search, tally), shown), refresh };
}

export function errorsPanel(errors, view) {
  return [
    h("p.bar.quiet", "Calls that failed or were refused, and the lines of the harness's logs that speak of an error.", view.story.more_errors && " The logs have more than these."),
    list(errors, (row) => view.marked(eventButton(row, view))),
  ];
}

/** `panels` has, by name, a title and what draws the panel. */
export function tabbed(panels, first) {
  const body = h("div.panel"), names = Object.keys(panels).filter((name) => panels[name]);
  const tabs = names.map((name) => button("", () => (open(name), note({ panel: name })), { id: `panel-${name}` }, panels[name][0]));
  function open(name) {
    tabs.forEach((tab, place) => tab.setAttribute("aria-pressed", names[place] === name));
    fill(body, panels[name][1]());
  }
  open(names.includes(first) ? first : names[0]);
  return h("section.card.pane", h("div.subtabs", tabs), body);
}
