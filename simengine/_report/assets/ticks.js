// The timeline's ticks, at round times of the owner's wall clock.

const TICK_STEPS = [
  50, 100, 200, 500, ...[1, 2, 5, 15, 30].flatMap((n) => [n * SECOND, n * MINUTE]),
  ...[1, 3, 6, 12].map((n) => n * HOUR), DAY, 2 * DAY, ...[1, 2, 4, 13, 26, 52, 260].map((n) => n * WEEK),
].sort((one, other) => one - other);
const FIRST_MONDAY = 4 * DAY;

function ticksBetween(from, to, most, clock) {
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
