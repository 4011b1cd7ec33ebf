// The timeline's state: what is in view, and what is selected.

const SHORTEST_VIEW = SECOND;
const ZOOMS = { Week: WEEK, Day: DAY, Hour: HOUR, Minute: MINUTE, Second: SECOND };

class Timeline {
  constructor(story, result, { onSelect, onMove }) {
    const { events } = story;
    const people = new Map((events[0].fields.people ?? []).map((person) => [person.id, person]));
    const slots = result.firings.map((firing, check) => ({ firing, check, time: Date.parse(firing.due) })).sort(byTime);
    Object.assign(this, { events, slots, onSelect, onMove, clock: new WallClock(story.offsets) });
    this.lanes = makeLanes(events, slots, people, result.arm);
    this.markers = findMarkers(story, people);
    this.wrong = slots.filter((slot) => slot.firing.grade === "wrong");
    const first = events[0].time, last = Math.max(events.at(-1).time, slots.at(-1)?.time ?? first);
    const margin = Math.max((last - first) / 50, SHORTEST_VIEW / 2);
    [this.from, this.to] = [this.start, this.end] = [first - margin, last + margin];
    this.extent = [first, last];
    this.element = this.build(story.zone);
    controlTimeline(this);
    new ResizeObserver(() => this.repaint()).observe(this.element);
  }

  build(zone) {
    const label = "Timeline. Arrow keys move between events, plus and minus zoom, and 0 shows the whole run.";
    this.canvas = h("canvas.lanes", { tabindex: 0, role: "application", "aria-label": label });
    [this.range, this.legend, this.tip] = [h("span.range"), h("div.legend"), h("div.tip", { hidden: "" })];
    this.spoken = h("div.unseen", { "aria-live": "polite" });
    const zooms = Object.entries(ZOOMS).filter(([, span]) => span < this.end - this.start);
    const keys = [["← →", "events"], ["↑ ↓", "lanes"], ["[ ]", "slots"], ["+ −", "zoom"], ["0", "all"]];
    return h("section.card.timeline",
      h("div.bar", h("span", this.range, zone !== "UTC" && h("span.quiet", ` · ${zone}`)),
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
      const [from, to] = this.showsAll ? this.extent : [this.from, this.to];
      this.range.textContent = `${duration(to - from)} from ${this.clock.full(from)}`;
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
    return [this.selected, nearest(this.events, middle)].find((item) => this.inView(item))?.time ?? middle;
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

  frameAround(items) {
    const times = items.map((item) => item.time), [first, last] = [Math.min(...times), Math.max(...times)];
    const margin = Math.max((last - first) / 3, 10 * SECOND);
    this.show(first - margin, last + margin);
  }

  select(item) {
    if (!item) return;
    this.selected = item;
    if (!this.inView(item)) this.zoomTo(this.to - this.from, item.time);
    this.spoken.textContent = `${item.lane.label}, ${this.clock.full(item.time)}: ${captionOf(item)}`;
    this.repaint();
    this.onSelect(item);
  }
}
