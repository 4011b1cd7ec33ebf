// Paints the timeline. The work follows the pixels, not the events: a binary search skips whatever would overlap.

import { HOUR, SECOND, ticksBetween } from "./clock.js";
import { captionOf } from "./events.js";
import { SHAPE_ORDER, firstFrom } from "./lanes.js";
import { drawMark, penFor, readPalette } from "./marks.js";
import { TONES } from "./words.js";

const AXIS_HEIGHT = 26, MARKER_ROW = 22, OVERVIEW_HEIGHT = 22;
const MANY_LANES = 14;

/** Calls `draw` for the items in view, at most one in each `gap` pixels. */
function spreadOut(items, from, to, perPixel, gap, draw) {
  for (let place = firstFrom(items, from); items[place]?.time <= to; ) {
    draw(items[place]);
    place = Math.max(place + 1, firstFrom(items, items[place].time + gap * perPixel));
  }
}

export function layoutOf({ lanes, markers }) {
  const laneHeight = lanes.length > MANY_LANES ? 21 : 28;
  const top = AXIS_HEIGHT + MARKER_ROW * Math.min(markers.length, 2), bottom = top + laneHeight * lanes.length;
  return { laneHeight, top, bottom, height: bottom + OVERVIEW_HEIGHT };
}

export class Painter {
  constructor(timeline) {
    const { canvas, from, to } = timeline, { laneHeight, top, bottom, height } = layoutOf(timeline);
    const width = canvas.clientWidth, left = width < 640 ? 92 : 184;
    Object.assign(this, { timeline, width, left, laneHeight, top, bottom, from, to, perPixel: (to - from) / (width - left) });
    this.pen = penFor(canvas, width, height);
    this.ink = readPalette();
    this.family = getComputedStyle(canvas).fontFamily;
    this.flags = [];
  }

  x(time) { return this.left + (time - this.from) / this.perPixel; }
  y(lane) { return this.top + this.laneHeight * (this.timeline.lanes.indexOf(lane) + 0.5); }
  timeAt(x) { return this.from + (x - this.left) * this.perPixel; }

  box(tone, x, y, width, height, opacity = 1) {
    Object.assign(this.pen, { fillStyle: this.ink[tone], globalAlpha: opacity });
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  /** Cuts the text to the room, and gives its width. */
  write(text, x, y, room, tone, font = "11px") {
    const { pen } = this;
    Object.assign(pen, { font: `${font} ${this.family}`, fillStyle: this.ink[tone] });
    for (let keep = text.length, width; keep > 0 && (width = pen.measureText(text).width) > room; ) {
      keep = Math.min(keep - 1, Math.floor((keep * room) / width));
      text = keep > 0 ? `${text.slice(0, keep)}…` : "";
    }
    pen.fillText(text, x, y);
    return pen.measureText(text).width;
  }

  paint() {
    const { pen, left, width, bottom, timeline } = this;
    timeline.lanes.forEach((lane, place) => this.laneName(lane, timeline.lanes[place - 1]));
    this.box("line", left - 1, 0, 1, bottom);
    this.overview();
    pen.beginPath();
    pen.rect(left, 0, width - left, bottom);
    pen.clip();
    for (const { time, label } of ticksBetween(this.from, this.to, (width - left) / 68, timeline.clock)) {
      this.box("line", Math.round(this.x(time)), 6, 1, bottom - 6, 0.6);
      if (this.x(time) < width - 50) this.write(label, this.x(time) + 5, 13, 90, "quiet");
    }
    this.markers();
    timeline.lanes.forEach((lane) => this.lane(lane));
    this.selection();
    return this;
  }

  laneName(lane, above) {
    const y = this.y(lane), upper = y - this.laneHeight / 2;
    if (lane.group === "firings") this.box("faint", 0, upper, this.width, this.laneHeight);
    this.box("line", 0, upper, this.width, 1, lane.group === above?.group ? 0.4 : 1);
    const used = this.write(lane.label, 12, y, this.left - 18, "text", "500 12px");
    if (lane.note && this.left - used > 70) this.write(lane.note, 18 + used, y, this.left - used - 24, "quiet");
  }

  markers() {
    const { pen, bottom, width } = this, taken = [-Infinity, -Infinity];
    for (const { time, until } of this.timeline.markers) {
      const [start, end] = [Math.max(this.x(time), 0), Math.min(this.x(until), width)];
      if (end > start) this.box("marker", start, this.top, end - start, bottom - this.top, 0.08);
    }
    spreadOut(this.timeline.markers, this.from, this.to, this.perPixel, 1, (marker) => {
      const x = Math.round(this.x(marker.time)), row = taken.findIndex((end) => end < x);
      const y = row < 0 ? this.top : AXIS_HEIGHT + MARKER_ROW * row;
      for (let dash = y; dash < bottom; dash += 6) this.box("marker", x, dash, 1, 3);
      if (row < 0) return;
      pen.font = `500 11px ${this.family}`;
      const size = Math.min(pen.measureText(marker.label).width + 12, 300, width - this.left);
      const start = Math.min(x, width - size);
      if (start <= taken[row]) return;
      this.box("card", start, y, size, 18);
      this.box("marker", start, y, size, 18, 0.13);
      this.write(marker.label, start + 6, y + 9.5, size - 10, "marker", "500 11px");
      taken[row] = start + size + 2;
      this.flags.push({ marker, start, end: start + size, y });
    });
  }

  lane(lane) {
    const { from, to, perPixel } = this, y = this.y(lane), edge = 10 * perPixel;
    // Errors and wrong firings come last, so that a crowd never hides them.
    for (const shape of SHAPE_ORDER) {
      const items = lane.series.get(shape) ?? [];
      const draw = (item) => {
        const width = shape === "call" ? Math.min((item.fields.latency * SECOND) / perPixel, this.x(item.time)) : 0;
        drawMark(this.pen, shape, this.x(item.time), y, this.ink, width);
      };
      spreadOut(items, from - edge, to + edge, perPixel, shape in TONES ? 9 : 3, draw);
      const unfinished = shape === "call" && items[firstFrom(items, to + edge)];
      if (unfinished && unfinished.time - unfinished.fields.latency * SECOND < to) draw(unfinished);
    }
    if (to - from > 2 * HOUR) return;
    spreadOut(lane.items, from, to, perPixel, 1, (item) => {
      const after = firstFrom(lane.items, item.time + perPixel), last = lane.items[after - 1], next = lane.items[after];
      const begins = next ? next.time - (next.kind === "model_call" ? next.fields.latency * SECOND : 0) : to;
      const room = Math.min(this.x(begins), this.width) - this.x(item.time) - 24;
      if (room > 50) this.write(captionOf(last), this.x(item.time) + 13, y, Math.min(room, 420), "quiet");
    });
  }

  selection() {
    const { pen, timeline: { selected } } = this;
    if (!selected?.lane) return;
    pen.beginPath();
    pen.arc(this.x(selected.time), this.y(selected.lane), selected.firing ? 12.5 : 9, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: this.ink.text, lineWidth: 1.5 });
    pen.stroke();
  }

  /** The whole run in a strip, with its wrong firings and the part that is in view. */
  overview() {
    const { left, width, bottom, timeline: { start, end, wrong, showsAll } } = this, perPixel = (end - start) / (width - left);
    const x = (time) => left + (time - start) / perPixel;
    this.box("line", 0, bottom, width, 1);
    this.write("Whole run", 12, bottom + 12, left - 18, "quiet");
    this.box("faint", left, bottom + 1, width - left, OVERVIEW_HEIGHT);
    this.box("accent", x(this.from) - 1, bottom + 1, Math.max(3, x(this.to) - x(this.from)), OVERVIEW_HEIGHT, showsAll ? 0.05 : 0.35);
    spreadOut(wrong, start, end, perPixel, 2, (item) => this.box("bad", x(item.time) - 1, bottom + 7, 2, 9));
  }
}
