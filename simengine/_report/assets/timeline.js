// The timeline's state: what is in view, and what is selected.

import { DAY, HOUR, MINUTE, SECOND, WEEK } from "./clock.js";
import { controlTimeline } from "./controls.js";
import { button, fill, h } from "./dom.js";
import { captionOf } from "./events.js";
import { makeLanes, nearest } from "./lanes.js";
import { findMarkers } from "./markers.js";
import { legendOf } from "./marks.js";
import { Painter, layoutOf } from "./painter.js";
import { duration } from "./words.js";

const SHORTEST_VIEW = SECOND;
const ZOOMS = { Week: WEEK, Day: DAY, Hour: HOUR, Minute: MINUTE, Second: SECOND };

export class Timeline {
  /** `onSelect` is told what the reader picks on it, and `onMove` that another stretch is in view. */
  constructor(story, result, firings, { onSelect, onMove }) {
    const { rows, clock } = story;
    Object.assign(this, { rows, firings, clock, onSelect, onMove });
    this.lanes = makeLanes(rows, firings, story.people, result.arm);
    this.markers = findMarkers(story);
    this.wrong = firings.filter((item) => item.firing.grade === "wrong");
    const first = rows[0].time, last = Math.max(rows.at(-1).time, firings.at(-1)?.time ?? first);
    const margin = Math.max((last - first) / 50, SHORTEST_VIEW / 2);
    [this.from, this.to] = [this.start, this.end] = [first - margin, last + margin];
    this.extent = [first, last];
    this.element = this.build(story.zone);
    controlTimeline(this);
    new ResizeObserver(() => this.repaint()).observe(this.element);
    this.restyle();
  }

  build(zone) {
    const label = "Timeline. Arrow keys move between events, plus and minus zoom, and 0 shows the whole run.";
    const style = { height: `${layoutOf(this).height}px` }; // before the first paint, so that Back finds the page as long as it was
    this.canvas = h("canvas.lanes", { id: "lanes", tabindex: 0, role: "application", "aria-label": label, style });
    [this.range, this.legend, this.tip] = [h("span.range"), h("div.legend"), h("div.tip", { hidden: "" })];
    this.spoken = h("div.unseen", { "aria-live": "polite" });
    const zooms = Object.entries(ZOOMS).filter(([, span]) => span < this.end - this.start);
    const keys = [["← →", "events"], ["↑ ↓", "lanes"], ...(this.firings.length ? [["[ ]", "firings"]] : []), ["+ −", "zoom"], ["0", "all"]];
    return h("section.card.timeline.themed", { onrestyle: () => this.restyle() },
      h("div.bar.zooms", h("span", this.range, zone !== "UTC" && h("span.quiet", ` · ${zone}`)),
        h("div.segments", { role: "group", "aria-label": "Zoom" },
          button("", () => this.show(this.start, this.end), "All"),
          zooms.map(([name, span]) => button("", () => this.zoomTo(span), name)),
          button("", () => this.zoom(2), { "aria-label": "Zoom out" }, "−"),
          button("", () => this.zoom(0.5), { "aria-label": "Zoom in" }, "+"))),
      h("div.stage", this.canvas, this.tip), this.spoken,
      h("div.bar.foot", this.legend, h("span.keys", keys.map(([key, does]) => h("span", h("kbd", key), does)))));
  }

  restyle() {
    fill(this.legend, legendOf(new Set(this.lanes.flatMap((lane) => [...lane.series.keys()]))));
    this.repaint();
  }

  repaint() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      if (!this.canvas.clientWidth) return;
      this.painted = new Painter(this).paint();
    });
  }

  get showsAll() {
    return this.to - this.from > this.end - this.start - 1;
  }

  clamped(span) {
    return Math.min(Math.max(span, SHORTEST_VIEW), this.end - this.start);
  }

  show(from, to) {
    const span = this.clamped(to - from);
    this.from = Math.min(Math.max((from + to - span) / 2, this.start), this.end - span);
    this.to = this.from + span;
    const [first, last] = this.showsAll ? this.extent : [this.from, this.to];
    this.range.textContent = `${duration(last - first)} from ${this.clock.full(first)}`;
    this.tip.hidden = true;
    this.repaint();
    this.onMove();
  }

  inView(item) {
    return item && item.time >= this.from && item.time <= this.to;
  }

  /** Most of a run is empty, so without a selection a zoom closes in on an event. */
  focus() {
    const middle = (this.from + this.to) / 2;
    return [this.selected, nearest(this.rows, middle)].find((item) => this.inView(item))?.time ?? middle;
  }

  zoom(factor, around = this.focus()) {
    const span = this.clamped((this.to - this.from) * factor);
    const from = around - ((around - this.from) * span) / (this.to - this.from);
    this.show(from, from + span);
  }

  zoomTo(span, middle = this.focus()) {
    this.show(middle - span / 2, middle + span / 2);
  }

  pan(milliseconds) {
    this.show(this.from + milliseconds, this.to + milliseconds);
  }

  frameAround(first, last) {
    const margin = Math.max((last - first) / 20, 2 * SECOND);
    this.show(first - margin, last + margin);
  }

  select(item) {
    if (item) this.onSelect(item);
  }

  /** Rings an item, and brings it into view unless the view is to `stay`. */
  mark(item, stay) {
    this.selected = item;
    this.repaint();
    if (!item) return;
    if (!stay && !this.inView(item)) this.zoomTo(this.to - this.from, item.time);
    this.spoken.textContent = `${item.lane.label}, ${this.clock.full(item.time)}: ${captionOf(item)}`;
  }
}
