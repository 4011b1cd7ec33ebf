// How numbers, times, grades and kinds of evidence are written.

const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR, WEEK = 7 * DAY;
const OUTCOMES = ["fail", "degraded", "pass", "error", "invalid", "unavailable", "unsupported"];
const TONES = { pass: "good", correct: "good", degraded: "held", held: "held", fail: "bad", wrong: "bad" };
const GLYPHS = { good: "✓", held: "–", bad: "✕", none: "?" };
const EVIDENCE = {
  live: "A live model answered.",
  recorded: "A model's recorded answers were played back.",
  scripted: "A script stood in for the model. This tests the harness, not a model's judgement, and tokens are estimates.",
  none: "The arm ran with no model.",
};

const toneOf = (grade) => TONES[grade] ?? "none";
const number = (value) => (value == null ? "unknown" : value.toLocaleString("en-US", { maximumFractionDigits: 1 }));
const count = (total, noun) => `${number(total)} ${noun}${total === 1 ? "" : "s"}`;
const spell = (value, indent) => (typeof value === "string" ? value : JSON.stringify(value, null, indent));
const spaced = (name) => name.replaceAll("_", " ");
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const oneLine = (text) => text.slice(0, 300).replace(/\s+/g, " ");

const glyph = (grade) => h(`span.glyph.${toneOf(grade)}`, { role: "img", "aria-label": grade }, GLYPHS[toneOf(grade)]);
const badge = (grade) => h(`span.badge.${toneOf(grade)}`, h("span", { "aria-hidden": true }, GLYPHS[toneOf(grade)]), grade);
const evidenceTag = (kind) => h("span.evidence", { title: EVIDENCE[kind] }, kind === "none" ? "no model" : `${kind} evidence`);
const evidenceLine = (kind) => h("p.evidence-line", evidenceTag(kind), h("span.quiet", EVIDENCE[kind]));

function duration(milliseconds) {
  const units = [[DAY, "days"], [HOUR, "h"], [MINUTE, "min"]];
  const [size, name] = units.find(([size]) => milliseconds >= 2 * size) ?? [SECOND, "s"];
  return milliseconds < SECOND ? `${number(milliseconds)}\u00a0ms` : `${number(milliseconds / size)}\u00a0${name}`;
}

/** Times on the owner's wall clock. */
class WallClock {
  constructor(offsets) {
    this.offsets = offsets;
  }

  offset(time) {
    return this.offsets.findLast((offset) => offset.from <= time) ?? this.offsets[0];
  }

  parts(time) {
    const { shift, name } = this.offset(time), wall = new Date(time + shift);
    const [weekday, day, month, year, clock] = wall.toUTCString().replace(",", "").split(" ");
    return { weekday, date: `${+day} ${month}`, year, clock, fraction: wall.toISOString().slice(-5, -1), zone: name };
  }

  short(time) {
    const { date, clock } = this.parts(time);
    return `${date} ${clock}`;
  }

  full(time, precise = false) {
    const { weekday, date, year, clock, fraction, zone } = this.parts(time);
    return `${weekday} ${date} ${year}, ${clock}${precise ? fraction : ""} ${zone}`;
  }
}
