// The shapes on the timeline. Each differs from the others in form as well as in colour.

import { colour, h } from "./dom.js";
import { TONES, toneOf } from "./words.js";

const SHAPE_NAMES = {
  correct: "correct", held: "held", wrong: "wrong", message: "message", call: "model call", tool: "tool call",
  request: "read", write: "write", trouble: "error", other: "other",
};
const PALETTE = ["text", "quiet", "line", "faint", "card", "accent", "model", "service", "marker", "good", "held", "bad"];

export const readPalette = () => Object.fromEntries(PALETTE.map((name) => [name, colour(name)]));

function polygon(pen, x, y, corners) {
  pen.beginPath();
  for (const [right, down] of corners) pen.lineTo(x + right, y + down);
}

function drawFiring(pen, grade, x, y, ink) {
  pen.beginPath();
  if (grade === "correct") pen.arc(x, y, 8, 0, 2 * Math.PI);
  else if (grade === "wrong") pen.roundRect(x - 8, y - 8, 16, 16, 3);
  else polygon(pen, x, y, [[0, -10], [10, 0], [0, 10], [-10, 0]]);
  pen.fillStyle = ink[toneOf(grade)];
  pen.fill();
  const strokes = {
    correct: [[[-4, 0], [-1, 3], [4, -3]]],
    held: [[[-4, 0], [4, 0]]],
    wrong: [[[-3.5, -3.5], [3.5, 3.5]], [[-3.5, 3.5], [3.5, -3.5]]],
  };
  Object.assign(pen, { strokeStyle: ink.card, lineWidth: 1.8, lineCap: "round" });
  for (const stroke of strokes[grade]) {
    polygon(pen, x, y, stroke);
    pen.stroke();
  }
}

/** `width` is how long a model call took, which ends at `x`. */
export function drawMark(pen, shape, x, y, ink, width = 0) {
  if (shape in TONES) return drawFiring(pen, shape, x, y, ink);
  const tone = { message: ink.accent, call: ink.model, tool: ink.model, trouble: ink.bad, other: ink.quiet }[shape] ?? ink.service;
  Object.assign(pen, { fillStyle: tone, strokeStyle: tone, lineWidth: 1.5 });
  pen.beginPath();
  if (shape === "message") pen.arc(x, y, 4.5, 0, 2 * Math.PI);
  else if (shape === "call") pen.roundRect(x - Math.max(width - 2, 2), y - 6, Math.max(width - 2, 4), 12, 1.5);
  else if (shape === "trouble") polygon(pen, x, y, [[0, -6], [6, 5], [-6, 5]]);
  else if (shape === "other" || shape === "tool") polygon(pen, x, y, [[0, -4], [4, 0], [0, 4], [-4, 0]]);
  else if (shape === "write") pen.rect(x - 4, y - 4, 8, 8);
  else pen.rect(x - 3.25, y - 3.25, 6.5, 6.5);
  pen.closePath();
  if (shape === "request" || shape === "tool") pen.stroke();
  else pen.fill();
}

/** Sizes a canvas for the screen's pixels, which also clears it. */
export function penFor(canvas, width, height) {
  const ratio = devicePixelRatio;
  Object.assign(canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(ratio, ratio);
  pen.textBaseline = "middle";
  return pen;
}

export function legendOf(shapes) {
  const ink = readPalette();
  return Object.entries(SHAPE_NAMES).filter(([shape]) => shapes.has(shape)).map(([shape, name]) => {
    const canvas = h("canvas", { "aria-hidden": true });
    drawMark(penFor(canvas, 20, 20), shape, 10, 10, ink);
    return h("span", canvas, name);
  });
}
