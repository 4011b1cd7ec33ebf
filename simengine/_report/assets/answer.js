// Says in words who did better, on what, and whether that is more than chance.

import { link } from "./address.js";
import { index } from "./data.js";
import { h } from "./dom.js";
import { filtersIn } from "./filters.js";
import { columnsIn, within } from "./grid.js";
import { shareMet } from "./shares.js";
import { count, distinct, inWords, isGraded, number, sum } from "./words.js";

const LEVEL = 0.05;
const pairKey = (one, other) => [one.id, other.id].sort().join();

/** By a pair of configurations, each two of their groups that faced the same test. */
const CONTESTS = Map.groupBy(
  index.contests.map((contest) => ({ ...contest, groups: contest.groups.map((place) => index.groups[place]) })),
  ({ groups: [one, other] }) => pairKey(one.configuration, other.configuration),
);

/** The exact two-sided p-value. It sums in logarithms, since 2 to the power of 1,100 seeds is no number. */
function signTest(wins, losses) {
  let term = -(wins + losses) * Math.LN2, tail = 0;
  for (let k = 0; k <= Math.min(wins, losses); k++) {
    tail += Math.exp(term);
    term += Math.log((wins + losses - k) / (k + 1));
  }
  return Math.min(1, 2 * tail);
}

/**
 * Sets two configurations against each other. A seed counts once, for the side that won more scenarios on it: the
 * scenarios of one seed share their people, and the parts of a conversation their run, so they are not independent.
 */
export function contest(a, b, asked) {
  const rows = [], bySeed = new Map();
  for (const { groups, won, lost } of CONTESTS.get(pairKey(a, b)) ?? []) {
    const [one, other] = groups.map((group) => new Set(group.runs.filter(isGraded).map((run) => run.seed)));
    const isShared = (seed) => one.has(seed) && other.has(seed) && (!asked.seed || seed === asked.seed), seeds = [...one].filter(isShared);
    if (!seeds.length || (asked.track && groups[0].track !== asked.track)) continue;
    const [wins, losses] = (groups[0].configuration === a ? [won, lost] : [lost, won]).map((each) => new Set(each));
    const margins = seeds.map((seed) => wins.has(seed) - losses.has(seed));
    seeds.forEach((seed, place) => bySeed.set(seed, (bySeed.get(seed) ?? 0) + margins[place]));
    const sides = (groups[0].configuration === a ? groups : groups.toReversed()).map(({ runs }) => runs.filter((run) => isGraded(run) && isShared(run.seed)));
    rows.push({ group: groups[0], sides, seeds, won: seeds.filter((seed) => wins.has(seed)), lost: seeds.filter((seed) => losses.has(seed)) });
  }
  const [ahead, behind] = [1, -1].map((sign) => [...bySeed.values()].filter((margin) => margin * sign > 0).length);
  return { a, b, rows, ahead, behind, seeds: bySeed.size, differs: rows.some((row) => row.won.length + row.lost.length) };
}

const scenariosOf = (rows) => distinct(rows.map((row) => row.group.scenario));

function chance({ a, ahead, behind, seeds }) {
  // The more pairs a report has, the likelier it is that one of them differs by chance.
  const pairs = [...CONTESTS.values()].filter(([first]) => first.groups[0].configuration.evidence === a.evidence).length;
  const needed = Math.ceil(Math.log2((2 * pairs) / LEVEL)), p = Math.min(1, pairs * signTest(ahead, behind));
  const allowing = pairs > 1 ? `, allowing for ${number(pairs)} pairs` : "";
  if (seeds < needed) return `${count(seeds, "seed")} ${seeds === 1 ? "is" : "are"} too few to tell a difference from chance: that takes at least ${needed}${allowing}.`;
  if (ahead === behind) return "";
  return `${p <= LEVEL ? "That is more than chance" : "That could be chance"} (p ${p < 0.001 ? "< 0.001" : `= ${p.toFixed(3)}`}${allowing}).`;
}

/** Few runs meet every obligation, so their outcomes say little without the shares. */
function obligationsOf({ a, b, rows }) {
  const [one, other] = [0, 1].map((side) => shareMet(rows.flatMap((row) => row.sides[side])));
  return one && other && ` On those seeds, ${a.short} met ${one}, and ${b.short} ${other}.`;
}

export function verdict(found, asked) {
  const ordered = found.behind > found.ahead ? contest(found.b, found.a, asked) : found;
  return [winner(ordered), obligationsOf(ordered)];
}

function winner(found) {
  const { a, b, rows, ahead, behind, seeds, differs } = found;
  if (a.evidence !== b.evidence) return [h("strong", "No winner is named,"), ` since ${a.evidence} evidence is never compared with ${b.evidence}.`];
  if (!rows.length) return [h("strong", "No winner is named,"), ` since ${a.short} and ${b.short} were never graded on the same scenario, terms and seed.`];
  if (!differs) return [h("strong", `${a.short} and ${b.short} scored the same`), ` on ${inWords(scenariosOf(rows))}. ${chance(found)}`];
  const [better, worse] = [1, -1].map((sign) => inWords(scenariosOf(rows.filter((row) => sign * (row.won.length - row.lost.length) > 0))));
  const despite = worse && ` ${b.short} did better on ${worse}.`;
  if (ahead === behind) {
    const each = ahead ? `Each was ahead on ${number(ahead)} of ${count(seeds, "seed")}.` : "Their gains and losses cancel out on every seed.";
    return [h("strong", `Neither ${a.short} nor ${b.short} did better overall.`), better && ` ${a.short} did better on ${better}.`, despite, ` ${each} ${chance(found)}`];
  }
  return [
    h("strong", `${a.short} did better than ${b.short}`), better && ` on ${better}`,
    `: it was ahead on ${number(ahead)} of ${count(seeds, "seed")}, and behind on ${behind ? number(behind) : "none"}. ${chance(found)}`, despite,
  ];
}

function alone(groups) {
  const runs = groups.flatMap((group) => group.runs), graded = runs.filter(isGraded), { name } = groups[0].configuration;
  const having = (outcome) => runs.filter((run) => run.outcome === outcome), where = (some) => inWords(distinct(some.map((run) => run.scenario)));
  const ungraded = runs.filter((run) => !isGraded(run)), share = shareMet(runs);
  return [
    h("strong", graded.length ? `${name} passed ${number(having("pass").length)} of ${count(graded.length, "graded result")}.` : `${name} has no graded result.`),
    share && ` It met ${share}.`,
    having("fail").length > 0 && ` It failed in ${where(having("fail"))}.`,
    having("degraded").length > 0 && ` It was degraded in ${where(having("degraded"))}.`,
    ungraded.length > 0 && ` ${count(ungraded.length, "result")} had no verdict, in ${where(ungraded)}.`,
  ];
}

/** For groups of one kind of evidence: the configuration that is most often ahead, against each of the others. */
export function answer(groups, asked) {
  const all = columnsIn(groups);
  const against = new Map(all.map((a) => [a, all.filter((b) => b !== a).map((b) => contest(a, b, asked)).filter((found) => found.rows.length)]));
  const lead = (one) => sum(against.get(one).map((found) => found.ahead - found.behind));
  const told = new Set(), lines = [];
  for (const a of all.toSorted((one, other) => lead(other) - lead(one))) {
    if (told.has(a)) continue;
    const contests = against.get(a), ties = contests.filter((found) => !found.differs);
    for (const found of contests.filter((found) => found.differs)) {
      lines.push([verdict(found, asked), " ", h("a", { href: link("compare", { ...filtersIn(asked), a: a.id, b: found.b.id }) }, "Side by side")]);
    }
    if (ties.length === 1) lines.push(verdict(ties[0], asked));
    if (ties.length > 1) {
      const fewest = ties.reduce((least, found) => (found.seeds < least.seeds ? found : least));
      lines.push([h("strong", `${a.short} scored the same as ${inWords(ties.map((found) => found.b.short), 8)}`), `, wherever both were graded. ${chance(fewest)}`]);
    }
    if (!contests.length) lines.push(alone(within(groups, a)));
    for (const found of contests) told.add(found.b);
  }
  return lines.map((line) => h("p", line));
}
