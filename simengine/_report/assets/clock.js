// Times on the owner's wall clock, and ticks at its round times.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const WEEK = 7 * DAY;

const TWO_DIGITS = Array.from({ length: 60 }, (_, value) => `${value}`.padStart(2, "0"));
const twoDigits = (value) => TWO_DIGITS[Math.floor(value)];

export class WallClock {
  constructor(offsets) {
    this.offsets = offsets;
    this.dates = new Map();
  }

  offset(time) {
    return this.offsets.findLast((offset) => offset.from <= time) ?? this.offsets[0];
  }

  parts(time) {
    const { shift, name } = this.offset(time), wall = new Date(time + shift);
    const [weekday, day, month, year, clock] = wall.toUTCString().replace(",", "").split(" ");
    return { weekday, date: `${+day} ${month}`, year, clock, fraction: wall.toISOString().slice(-5, -1), zone: name };
  }

  /** The filter asks this of every event, so a day's date is worked out once. */
  short(time) {
    const wall = time + this.offset(time).shift, day = Math.floor(wall / DAY), rest = wall - day * DAY;
    if (!this.dates.has(day)) this.dates.set(day, this.parts(time).date);
    return `${this.dates.get(day)} ${twoDigits(rest / HOUR)}:${twoDigits((rest / MINUTE) % 60)}:${twoDigits((rest / SECOND) % 60)}`;
  }

  full(time, precise = false) {
    const { weekday, date, year, clock, fraction, zone } = this.parts(time);
    return `${weekday} ${date} ${year}, ${clock}${precise ? fraction : ""} ${zone}`;
  }
}

const TICK_STEPS = [
  50, 100, 200, 500, ...[1, 2, 5, 15, 30].flatMap((n) => [n * SECOND, n * MINUTE]),
  ...[1, 3, 6, 12].map((n) => n * HOUR), DAY, 2 * DAY, ...[1, 2, 4, 13, 26, 52, 260].map((n) => n * WEEK),
].sort((one, other) => one - other);
const FIRST_MONDAY = 4 * DAY;

export function ticksBetween(from, to, most, clock) {
  const step = TICK_STEPS.find((step) => (to - from) / step <= most) ?? TICK_STEPS.at(-1);
  const ticks = [];
  clock.offsets.forEach(({ from: since, shift }, place) => {
    const start = place ? Math.max(from, since) : from, end = Math.min(to, clock.offsets[place + 1]?.from ?? to);
    const first = Math.ceil((start + shift - FIRST_MONDAY) / step) * step + FIRST_MONDAY - shift;
    for (let time = first; time < end; time += step) ticks.push({ time, label: tickLabel(clock.parts(time), step) });
  });
  return ticks;
}

function tickLabel({ weekday, date, year, clock, fraction }, step) {
  if (step < SECOND) return clock + fraction.slice(0, 3);
  if (step < MINUTE) return clock;
  if (step < DAY && clock !== "00:00:00") return clock.slice(0, 5);
  return step > 4 * WEEK ? `${date} ${year}` : step < WEEK ? `${weekday} ${date}` : date;
}
