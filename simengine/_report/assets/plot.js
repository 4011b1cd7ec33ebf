// A plot of amounts by date, in SVG. Positions across are percentages, so it follows its box with no script.

import { WallClock, ticksBetween } from "./clock.js";
import { h } from "./dom.js";

const HEIGHT = 170, COLOURS = 6;
const DASHES = ["none", "7 4", "2 3", "8 3 2 3", "14 5"];
export const WALL = new WallClock([{ from: 0, shift: 0, name: "" }]); // for times that are local already

const lookOf = (look) => ({ color: `var(--series-${look % COLOURS})`, strokeDasharray: DASHES[look % DASHES.length] });

export const swatch = (look) => h("svg.swatch", { "aria-hidden": true }, h("line.series", { x1: 0, x2: 28, y1: 4, y2: 4, style: lookOf(look) }));

const diamond = (size) => `M0 ${-size}L${size} 0L0 ${size}L${-size} 0Z`;

function levelsUpTo(most) {
  const size = 10 ** Math.floor(Math.log10(most / 3)), step = [1, 2, 5, 10].find((factor) => factor * size * 4 >= most) * size;
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, place) => place * step);
}

/** Each of `lines` has a `look`, and `points` with a `time` and a `value`. As `marks`, they also have `words`, and may be `hollow`. */
export function plot(title, lines, { from, to, format, marks }) {
  const levels = levelsUpTo(Math.max(...lines.map((line) => line.points.reduce((most, { value }) => Math.max(most, value), 0))) || 1);
  const across = (time) => (100 * (time - from)) / (to - from), down = (value) => HEIGHT * (1 - value / levels.at(-1));
  const larger = (place) => (2.5 * (lines.length - 1 - place)) / Math.max(lines.length - 1, 1); // so that equal figures both show
  const dots = ({ look, points }, place) => points.map(({ time, value, words, hollow }) => (
    h("svg", { x: `${across(time)}%`, y: down(value), style: { color: lookOf(look).color } }, h("title", words),
      hollow ? h("path.hollow", { d: diamond(6 + larger(place)) }) : h("circle", { r: 3 + larger(place) }))
  ));
  const steps = ({ look, points }) => h("svg", { viewBox: `0 0 100 ${HEIGHT}`, preserveAspectRatio: "none" },
    h("path.series", { d: `M0 ${HEIGHT}${points.map(({ time, value }) => `H${across(time)}V${down(value)}`).join("")}H100`, style: lookOf(look) }));
  return h("figure", h("figcaption", title),
    h("svg.plot", { height: HEIGHT, role: "img", "aria-label": `${title}. The figures are in the table below.` },
      levels.map((value) => [h("line", { x1: 0, x2: "100%", y1: down(value), y2: down(value) }), h("text.level", { x: -8, y: down(value) + 4 }, format(value))]),
      ticksBetween(from, to, innerWidth < 700 ? 3.5 : 6, WALL).map(({ time, label }) => [
        h("line", { x1: `${across(time)}%`, x2: `${across(time)}%`, y1: HEIGHT, y2: HEIGHT + 5 }), h("text", { x: `${across(time)}%`, y: HEIGHT + 18 }, label),
      ]),
      lines.map(marks ? dots : steps)));
}
