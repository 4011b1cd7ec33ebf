// Two runs, side by side: their verdicts, the settings in which they differ, their checks, and what each did.

import { runLink } from "./address.js";
import { gradeOf } from "./checks.js";
import { runs } from "./data.js";
import { fold, h, list, table } from "./dom.js";
import { describe, isAction, isTrouble, whoOf } from "./events.js";
import { commandView, tokenFacts } from "./setup.js";
import { loadStory, rowsOf } from "./story.js";
import { badge, count, evidenceTag, glyph } from "./words.js";

const namesIn = (tables) => [...new Set(tables.flatMap((each) => [...each.keys()]))];
const block = (title, ...content) => h("section.block", h("h2", title), content);
const columns = (sides, draw) => h("div.sides", sides.map((side) => h("div.card.side", draw(side))));

function sideBySide(first, tables, names, draw = (value) => value ?? h("span.quiet", "none")) {
  return table([first, "A", "B"], names, (name) => h("tr", h("th", { scope: "row" }, name), tables.map((each) => h("td", draw(each.get(name))))), ".halves");
}

function settingsBlock(sides) {
  if (!sides.every(({ story }) => story.settings)) return null;
  const flat = ({ story }) => new Map(Object.entries(story.settings).flatMap(([title, values]) => (
    Object.entries(values).map(([name, value]) => [title === "Settings" ? name : `${title}: ${name}`, value])
  )));
  const tables = sides.map(flat), names = namesIn(tables).filter((name) => tables[0].get(name) !== tables[1].get(name));
  const own = names.filter((name) => !name.startsWith("The harness")), rest = names.slice(own.length);
  return block("Settings that differ", own.length ? sideBySide("Setting", tables, own) : !rest.length && h("p.quiet", "None."),
    rest.length > 0 && fold(`${count(rest.length, "difference")} in the harnesses' configuration`, () => sideBySide("Setting", tables, rest)));
}

function checksBlock(sides) {
  const tables = sides.map(({ run, result }) => new Map([...Map.groupBy(result.checks.keys(), (place) => result.checks[place].name)].flatMap(([name, places]) => (
    places.map((place, repeat) => [repeat ? `${name} (${repeat + 1})` : name, { run, place, ...result.checks[place], grade: gradeOf(result, place) }])
  ))));
  const differs = (name) => tables[0].get(name)?.grade !== tables[1].get(name)?.grade, names = namesIn(tables);
  const cell = (check) => (check
    ? h("a.found", { href: runLink(check.run, { select: `check${check.place}` }) }, glyph(check.grade), h("span", check.ok ? `passed; expected: ${check.expected}` : `expected: ${check.expected}; actual: ${check.actual}`))
    : h("span.quiet", "not checked"));
  const [apart, alike] = [names.filter(differs), names.filter((name) => !differs(name))];
  return block("Checks that differ", apart.length ? sideBySide("Check", tables, apart, cell) : h("p.quiet", "None."),
    alike.length > 0 && fold(`${count(alike.length, "check")} that came out the same`, () => sideBySide("Check", tables, alike, cell)));
}

function actionsBlock(sides) {
  if (sides.some(({ story }) => story.missing)) return null;
  const actions = sides.map(({ story, result }) => rowsOf(story, result).filter((row) => isAction(row) && row.kind !== "model_call"));
  const said = actions.map((rows) => new Set(rows.map(describe)));
  const line = (side) => (row) => h(`a.event${isTrouble(row) ? ".trouble" : ""}${said[1 - side].has(describe(row)) ? "" : ".only"}`,
    { href: runLink(sides[side].run, { select: row.key }) }, h("time", sides[side].story.clock.short(row.time)),
    h("span.who", whoOf(row, sides[side].story)), h("span.what", describe(row)));
  return block("What each did", h("p.quiet", "A marked row is one that the other run lacks."),
    columns([0, 1], (side) => [h("h3", "AB"[side]), list(actions[side], line(side))]));
}

export async function pairView(asked) {
  const chosen = [asked.a, asked.b].map((id) => runs.get(id));
  if (!chosen.every(Boolean)) return h("p.empty", "One of those runs is not in this report.");
  const sides = await Promise.all(chosen.map(async (run, place) => {
    const story = await loadStory(run.story);
    return { run, story, letter: "AB"[place], result: story.results[run.part] };
  }));
  const spent = sides.map(({ result }) => new Map(tokenFacts(result)));
  return [
    h("div.title", h("h1", "Two runs")),
    columns(sides, ({ run, story, letter, result }) => h("div.run-heading",
      h("div.title", h("h2", `${letter}: `, h("a", { href: runLink(run) }, run.scenario)), badge(run.outcome), evidenceTag(result.evidence)),
      h("p.quiet", `${run.name} · seed ${run.seed}`), h("p.reason", result.reason), commandView(story))),
    checksBlock(sides), settingsBlock(sides),
    namesIn(spent).length > 0 && block("Costs", sideBySide("Spent", spent, namesIn(spent))),
    actionsBlock(sides),
  ];
}
