// What each scenario cost, by the date on which it was spent.

import { DAY, SECOND } from "./clock.js";
import { counted, once, unpack } from "./data.js";
import { fold, h, paged, table } from "./dom.js";
import { filterBar, groupsIn, noMatch, passing } from "./filters.js";
import { columnsIn, rowsIn, within } from "./grid.js";
import { WALL, plot, swatch } from "./plot.js";
import { count, distinct, dollars, duration, evidenceTag, grouped, inWords, isGraded, number, sum, tallyView } from "./words.js";

const OFF = "off schedule", PURPOSES = ["work", "set-up", "firings", "changes", "repairs", OFF];
const BRIEF = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const spending = once(async () => JSON.parse(await unpack("costs")));

/** A run that ended early would pull the mean down, so it counts only where none was graded. */
function lineOf(configuration, all, spent, looks) {
  const runs = all.some(isGraded) ? all.filter(isGraded) : all, known = runs.map((run) => spent[run.id]).filter((each) => each.spent);
  const total = (name) => sum(known.map((each) => each[name]));
  const why = !known.length ? spent[runs[0].id] : !total("calls") ? "no model calls" : total("untold") === total("calls") && "the provider did not count tokens";
  return { configuration, runs, known, why, look: looks.indexOf(configuration), calls: total("calls"), untold: total("untold"), unpriced: total("unpriced") };
}

/** The mean of a line's runs, for each step of time and each purpose. */
function entriesOf({ known }, step) {
  const entries = new Map();
  for (const [seconds, purpose, tokens, price] of known.flatMap((each) => each.spent)) {
    const time = (seconds - (seconds % step)) * SECOND, key = `${time} ${purpose}`;
    if (!entries.has(key)) entries.set(key, { time, purpose, tokens: 0, price: 0 });
    entries.get(key).tokens += tokens / known.length;
    entries.get(key).price += price / known.length;
  }
  return [...entries.values()].sort((one, other) => one.time - other.time);
}

function whyTokens(lines) {
  const unpriced = sum(lines.map((line) => line.unpriced));
  if (lines[0].configuration.evidence === "scripted") return "In estimated tokens, since a plan has no price.";
  if (unpriced) return `In tokens, since the real-time price of ${number(unpriced)} of the ${count(sum(lines.map((line) => line.calls)), "call")} is unknown.`;
  return !lines.some((line) => line.entries.some((entry) => entry.price)) && "In tokens, since the provider charged nothing.";
}

function totalsTable(lines) {
  const purposes = PURPOSES.filter((purpose) => purpose !== "work" && lines.some((line) => line.entries.some((entry) => entry.purpose === purpose)));
  const isPriced = (line) => !line.why && !line.unpriced && line.configuration.evidence !== "scripted", priced = lines.some(isPriced);
  const headings = ["Configuration", ...(priced ? ["Dollars a run"] : []), "Tokens a run", ...purposes.map((purpose) => (purpose === OFF ? OFF : `for ${purpose}`)), "Runs"];
  return table(headings, lines, (line) => {
    const total = (name, purpose) => sum(line.entries.filter((entry) => !purpose || entry.purpose === purpose).map((entry) => entry[name]));
    const figures = line.why ? h("td.quiet", { colspan: headings.length - 2 }, line.why) : [
      priced && h("td.figure", h("b", dollars(isPriced(line) ? total("price") : null))),
      h("td.figure", h("b", `${line.untold ? "at least " : ""}${number(Math.round(total("tokens")))}`)),
      purposes.map((purpose) => h("td.figure", number(Math.round(total("tokens", purpose))))),
    ];
    return h("tr", h("th", { scope: "row" }, !line.why && swatch(line.look), line.configuration.name), figures, h("td", tallyView(line.runs)));
  });
}

function plots(lines, step) {
  const reason = whyTokens(lines), measure = reason ? "tokens" : "price", unit = reason ? "Tokens" : "Dollars";
  const spell = reason ? (value) => number(Math.round(value)) : dollars, known = lines.flatMap((line) => line.known);
  const dates = known.flatMap((each) => each.dates), [first, last] = [Math.min(...dates) * SECOND, Math.max(...dates) * SECOND];
  const margin = Math.max(step * SECOND, (last - first) / 40), axes = { from: first - margin, to: last + margin, format: reason ? BRIEF.format : dollars };
  const when = (time) => (step * SECOND < DAY ? WALL.short(time) : `${WALL.parts(time).date} ${WALL.parts(time).year}`);
  const spent = lines.map(({ look, entries, configuration }) => {
    const point = (time, value, hollow) => ({ time, value, hollow, words: `${configuration.name}, ${when(time)}: ${spell(value)}${hollow ? ` ${OFF}` : ""}` });
    const wholes = [...Map.groupBy(entries, (entry) => entry.time)].map(([time, parts]) => point(time, sum(parts.map((entry) => entry[measure]))));
    return { look, wholes, points: [...entries.filter((entry) => entry.purpose === OFF).map((entry) => point(entry.time, entry[measure], true)), ...wholes] };
  });
  const soFar = spent.map(({ look, wholes }) => {
    let value = 0;
    return { look, points: wholes.map((point) => ({ time: point.time, value: (value += point.value) })) };
  });
  const figures = () => table(["When", "Configuration", "For", unit], lines.flatMap((line) => line.entries.map((entry) => [line, entry])), ([line, entry]) => (
    h("tr", h("td.figure", when(entry.time)), h("td.named", line.configuration.name), h("td.figure", entry.purpose), h("td.figure", spell(entry[measure])))
  ));
  const period = { 1: "second", 60: "minute", 3600: "hour", 86400: "day" }[step] ?? duration(step * SECOND);
  const hollow = lines.some((line) => line.entries.some((entry) => entry.purpose === OFF)) ? " A diamond is the part that was spent off schedule." : "";
  const estimated = known.some((each) => each.estimated) && lines[0].configuration.evidence !== "scripted" ? " Some token counts are estimates." : "";
  return h("div.card.chart",
    h("p.bar.quiet", `${reason || "In US dollars, at the prices of real time."} Times are in ${inWords(distinct(known.map((each) => each.zone)))}.${estimated}${hollow}`),
    h("div.plots", plot(`${unit} each ${period}`, spent, { ...axes, marks: true }), plot(`${unit} so far`, soFar, axes)), fold("Figures", figures));
}

function chartView(groups, spent, looks) {
  const [{ scenario, variant, configuration }] = groups;
  const lines = columnsIn(groups).map((each) => lineOf(each, within(groups, each).flatMap((group) => group.runs), spent, looks));
  const drawn = lines.filter((line) => !line.why), step = Math.max(...drawn.flatMap((line) => line.known.map((each) => each.step)));
  for (const line of lines) line.entries = line.why ? [] : entriesOf(line, step);
  return h("section.block.costs",
    h("div.title", h("h2", scenario), evidenceTag(configuration.evidence), h("span.note", { title: variant }, variant)),
    totalsTable(lines), drawn.length > 0 && plots(drawn, step));
}

export async function costsView(asked) {
  const spent = await spending(), looks = columnsIn(counted), charts = h("div");
  const groups = groupsIn(asked).map((group) => ({ ...group, runs: passing(group.runs, asked) })).filter((group) => group.runs.length);
  const rows = rowsIn(groups, {}).flatMap((row) => grouped(row, (group) => group.configuration.evidence));
  return [
    h("div.title", h("h1", "Costs"), filterBar(asked)),
    h("p.quiet", "The mean of a configuration's graded runs, or of all if none was graded. The people's voices are left out."),
    rows.length ? [charts, paged(charts, rows, (row) => chartView(row, spent, looks), 20)] : noMatch(),
  ];
}
