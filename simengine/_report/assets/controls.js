// The timeline's pointer and keys.

import { SECOND } from "./clock.js";
import { fill, h } from "./dom.js";
import { captionOf } from "./events.js";
import { SHAPE_ORDER, firstFrom, nearest } from "./lanes.js";
import { number } from "./words.js";

const REACH = 12; // pixels from a mark within which a click means it

function itemAt(timeline, { offsetX: x, offsetY: y }) {
  const { painted } = timeline;
  if (!painted || x < painted.left) return null;
  const flag = painted.flags.find((flag) => x >= flag.start && x <= flag.end && y >= flag.y && y <= flag.y + 18);
  if (flag) return flag.marker.event;
  const lane = timeline.lanes[Math.floor((y - painted.top) / painted.laneHeight)], time = painted.timeAt(x);
  if (!lane) return null;
  // Where marks overlap, the one on top is meant.
  const near = SHAPE_ORDER.toReversed().map((shape) => nearest(lane.series.get(shape) ?? [], time)).filter(Boolean);
  const within = (pixels) => near.find((item) => Math.abs(painted.x(item.time) - x) <= pixels);
  const next = lane.items[firstFrom(lane.items, time)];
  return within(4) ?? within(REACH) ?? (next?.fields?.latency * SECOND >= next?.time - time ? next : null);
}

function showTip(timeline, pointer) {
  const { tip, canvas, painted } = timeline, item = itemAt(timeline, pointer);
  tip.hidden = !item;
  canvas.classList.toggle("pointing", Boolean(item));
  if (!item) return;
  const { items } = item.lane, reach = 4 * painted.perPixel;
  const others = firstFrom(items, item.time + reach) - firstFrom(items, item.time - reach) - 1;
  fill(tip, h("div.quiet", timeline.clock.full(item.time)), h("div", captionOf(item).slice(0, 160)),
    others > 0 && h("div.quiet", `${number(others)} more here; double-click to zoom in`));
  tip.style.left = `${Math.max(0, Math.min(pointer.offsetX + 12, painted.width - tip.offsetWidth - 4))}px`;
  tip.style.top = `${pointer.offsetY + 16}px`;
}

function stepThrough(timeline, items, direction) {
  const { selected } = timeline, place = items.indexOf(selected);
  if (place >= 0) return items[place + direction];
  return items[firstFrom(items, selected?.time ?? timeline.from) - (selected && direction < 0 ? 1 : 0)];
}

function stepAcross(timeline, direction) {
  const lanes = timeline.lanes.filter((lane) => lane.items.length), { selected } = timeline;
  const lane = selected ? lanes[lanes.indexOf(selected.lane) + direction] : lanes[0];
  return lane && nearest(lane.items, selected?.time ?? timeline.from);
}

function pressKey(timeline, { key, shiftKey }) {
  const sideways = { ArrowLeft: -1, ArrowRight: 1 }[key], down = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (sideways && shiftKey) timeline.pan((sideways * (timeline.to - timeline.from)) / 4);
  else if (sideways) timeline.select(stepThrough(timeline, timeline.rows, sideways));
  else if (down) timeline.select(stepAcross(timeline, down));
  else if (key === "[" || key === "]") timeline.select(stepThrough(timeline, timeline.firings, key === "]" ? 1 : -1));
  else if (key === "+" || key === "=") timeline.zoom(0.5);
  else if (key === "-") timeline.zoom(2);
  else if (key === "0") timeline.show(timeline.start, timeline.end);
  else return false;
  return true;
}

export function controlTimeline(timeline) {
  const { canvas } = timeline, on = (name, react) => canvas.addEventListener(name, react, { passive: false });
  let drag;
  const jump = ({ offsetX }) => {
    const { start, end, from, to, painted: { left, width } } = timeline;
    timeline.zoomTo(to - from, start + ((end - start) * (offsetX - left)) / (width - left));
  };
  on("keydown", (press) => {
    const forBrowser = press.metaKey || (press.ctrlKey && !press.altKey); // both together are AltGr
    if (!forBrowser && pressKey(timeline, press)) press.preventDefault();
  });
  on("pointerdown", (pointer) => {
    if (pointer.button || !timeline.painted) return;
    drag = { x: pointer.offsetX, moved: false, overview: pointer.offsetY > timeline.painted.bottom };
    canvas.setPointerCapture(pointer.pointerId);
    if (drag.overview) jump(pointer);
  });
  on("pointermove", (pointer) => {
    if (!drag) return showTip(timeline, pointer);
    if (drag.overview) return jump(pointer);
    if (!(drag.moved ||= Math.abs(pointer.offsetX - drag.x) > 3)) return;
    timeline.pan((drag.x - pointer.offsetX) * timeline.painted.perPixel);
    drag.x = pointer.offsetX;
  });
  on("pointerup", (pointer) => {
    if (drag && !drag.moved && !drag.overview) timeline.select(itemAt(timeline, pointer));
    drag = null;
  });
  on("pointercancel", () => (drag = null));
  on("pointerleave", () => (timeline.tip.hidden = true));
  on("dblclick", (pointer) => timeline.zoom(0.1, itemAt(timeline, pointer)?.time ?? timeline.painted.timeAt(pointer.offsetX)));
  on("wheel", (wheel) => {
    if (!wheel.ctrlKey && document.activeElement !== canvas) return; // the page scrolls
    wheel.preventDefault();
    if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) return timeline.pan(wheel.deltaX * timeline.painted.perPixel);
    const around = itemAt(timeline, wheel)?.time ?? timeline.painted.timeAt(wheel.offsetX);
    timeline.zoom(Math.exp(Math.max(-100, Math.min(100, wheel.deltaY)) / 150), around);
  });
}
