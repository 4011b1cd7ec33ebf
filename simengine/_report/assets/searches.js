// Hunts and bisections.

import { pairLink, runLink } from "./address.js";
import { index, runs } from "./data.js";
import { facts, h, table } from "./dom.js";
import { commandView } from "./setup.js";
import { loadStory } from "./story.js";
import { capital, count, evidenceTag, glyph, inWords, sum } from "./words.js";

const armOf = ({ arm, version }) => [arm, version].filter(Boolean).join(" ");

export function huntAnswer(hunt) {
  const doubted = hunt.findings.filter((each) => each.doubt), found = hunt.findings.filter((each) => !each.doubt);
  const unmeasured = sum(Object.values(hunt.unmeasured)), known = hunt.known.filter((each) => each.count);
  return [
    h("strong", `A hunt on ${armOf(hunt)} made ${found.length ? count(found.length, "finding") : "no finding"} in ${count(hunt.runs, "world")}.`),
    found.length > 0 && ` ${found.length > 1 ? `The commonest: ${found[0].symptom}` : capital(found[0].symptom)}.`,
    doubted.length > 0 && ` Not confirmed: ${count(doubted.length, "failure")}.`,
    known.length > 0 && ` Seen again, and known from its baseline: ${count(known.length, "symptom")}.`,
    unmeasured > 0 && ` ${count(unmeasured, "run")} had no verdict.`,
    hunt.stopped_by && ` It was stopped early: ${hunt.stopped_by}.`,
  ];
}

export const bisectionAnswer = (found) => [h("strong", `A bisection of ${armOf(found)}, on ${found.scenario}.`), ` ${found.summary}`];

async function findingView({ symptom, count: worlds, events, doubt, account, run: id }) {
  const run = runs.get(id), story = run && (await loadStory(run.story));
  return h("div.card.finding",
    h("div.title", h("h3", capital(symptom)), doubt ? h("span.badge.none", "not confirmed") : h("span.badge.bad", "confirmed"),
      run && [evidenceTag(run.group.configuration.evidence), h("a", { href: runLink(run) }, "Open its run")]),
    h("p.quiet", `Seen in ${count(worlds, "world")}. The smallest has ${events ? `${count(events, "event")} (faults or requests) after` : "nothing but"} the first request. The hunt's ${account} is an account for a bug report.`),
    doubt && h("p", capital(doubt)), run && [h("p", run.reason), commandView(story)]);
}

async function huntView(hunt) {
  const counted = (title, pairs) => pairs.length > 0 && [h("h4", title), facts(pairs)];
  return h("section.block",
    h("div.card.answer", h("p", huntAnswer(hunt))), await Promise.all(hunt.findings.map(findingView)),
    h("div.card.padded",
      counted("Known from the baseline, with the worlds that showed each", hunt.known.map((each) => [each.symptom, each.count])),
      counted("Runs with no verdict", Object.entries(hunt.unmeasured)),
      hunt.never_reached.length > 0 && [h("h4", "Never reached, so the hunt says nothing about these"), h("p", inWords(hunt.never_reached, Infinity))],
      counted("Rare states, with the runs that tested each", Object.entries(hunt.reached)),
      counted("The hunt", [["seed", hunt.seed], ["worlds drawn and not kept, as unfair", hunt.unfair]])));
}

export async function huntsView() {
  return [h("div.title", h("h1", "Hunts")), await Promise.all(index.hunts.map(huntView))];
}

function releaseRow(release, { tried, candidates, previous }) {
  const own = tried.filter((each) => each.release === release);
  const role = candidates.includes(release) ? (candidates.length > 1 ? "may be the first to differ" : "the first to differ") : release === previous && "the last before the change";
  const attempt = ({ score, reason, run }) => h("div.found", run && glyph(runs.get(run).outcome),
    h(run ? "a" : "span", { href: run && runLink(runs.get(run)) }, score ?? `no verdict: ${reason}`));
  return h(candidates.includes(release) ? "tr.marked" : "tr",
    h("th", { scope: "row" }, release, role && h("span.summary", role)), h("td", own.length ? own.map(attempt) : h("span.quiet", "not run")));
}

function bisectionView(found) {
  const [before, after] = [found.previous, found.candidates.at(-1)].map((release) => runs.get(found.tried.find((each) => each.release === release && each.score)?.run));
  return h("section.block",
    h("div.title", h("h2", `${found.scenario} on ${armOf(found)}`), after && evidenceTag(after.group.configuration.evidence)),
    h("div.card.answer", h("p", found.summary, " ", before && after && h("a", { href: pairLink(before, after) }, "The two runs, side by side"))),
    table(["Release, oldest first", "Result"], found.releases, (release) => releaseRow(release, found)));
}

export const bisectionsView = () => [h("div.title", h("h1", "Bisections")), index.bisections.map(bisectionView)];
