// Starts the page: the tabs, and the view that the address names.

import { address, forget, link } from "./address.js";
import { compareView } from "./compare.js";
import { costsView } from "./costs.js";
import { counted, index } from "./data.js";
import { fill, fit, h } from "./dom.js";
import { filtersIn } from "./filters.js";
import { obligationsView } from "./obligations.js";
import { overview } from "./overview.js";
import { pairView } from "./pair.js";
import { runView } from "./run.js";
import { runsView } from "./runs.js";
import { bisectionsView, huntsView } from "./searches.js";
import { statisticsView } from "./statistics.js";
import {} from "./theme.js";
import { timingView } from "./timing.js";

const VIEWS = new Map([
  ["overview", { title: "Overview", draw: overview }],
  ["runs", { title: "Runs", draw: runsView }],
  ["run", { tab: "runs", draw: runView }],
  ["compare", { title: new Set(counted.map((group) => group.configuration)).size > 1 && "Compare", draw: compareView }],
  ["pair", { tab: "compare", draw: pairView }],
  ["obligations", { title: counted.some((group) => group.runs.some((run) => run.obligations)) && "Obligations", draw: obligationsView }],
  ["costs", { title: counted.length && "Costs", draw: costsView }],
  ["timing", { title: index.windows.length && "Timing", draw: timingView }],
  ["hunts", { title: index.hunts.length && "Hunts", draw: huntsView }],
  ["bisections", { title: index.bisections.length && "Bisections", draw: bisectionsView }],
  ["statistics", { title: index.tables.length && "Statistics", draw: statisticsView }],
]);
const [main, tabs] = ["view", "tabs"].map((id) => document.getElementById(id));
const left = new Map(); // by a step of the history: how far it was scrolled, and what had the focus
let step, focused;

function selectorOf(element) {
  if (element.id) return `#${CSS.escape(element.id)}`;
  return element.hash && `a[href="${CSS.escape(element.hash)}"]`;
}

function wanted() {
  const { view, asked } = address();
  if (VIEWS.has(view)) return [view, asked];
  return index.runs.length === 1 ? ["run", { ...asked, id: index.runs[0].id }] : ["overview", asked];
}

async function navigate() {
  forget();
  const [name, asked] = wanted(), view = VIEWS.get(name), before = { scroll: scrollY, focused, name: main.dataset.view };
  if (step) left.set(step, before);
  const now = (step = history.state?.step ?? Math.random());
  history.replaceState({ step }, "", link(name, asked));
  main.setAttribute("aria-busy", true);
  const content = await view.draw(asked);
  if (step !== now) return;
  fill(main, index.notices.length > 0 && h("p.notice", index.notices.join(" ")), content).dataset.view = name;
  for (const tab of tabs.children) {
    tab.href = link(tab.dataset.view, filtersIn(asked));
    tab.ariaCurrent = tab.dataset.view === (view.tab ?? name) ? "page" : null;
  }
  // A control that redraws its own view keeps its place. A link leads to the top of another.
  if (before.name) restore(left.get(step) ?? (before.name === name && focused?.startsWith("#") ? before : { scroll: 0 }));
  if (asked.panel && !left.has(step)) main.querySelector(".pane")?.scrollIntoView();
  main.removeAttribute("aria-busy");
}

function restore({ scroll, focused }) {
  const target = () => focused && main.querySelector(focused);
  const more = () => main.querySelector(".tabled > .more:not([hidden]), main > .more:not([hidden])");
  const isShort = () => (focused?.startsWith("a") ? !target() : document.documentElement.scrollHeight < scroll + innerHeight);
  while (isShort() && more()) more().click();
  main.querySelectorAll(".tabled").forEach(fit);
  if (target()?.closest(".scrolls")) target().scrollIntoView({ block: "center", inline: "nearest" });
  if (target() || !tabs.contains(document.activeElement)) (target() || main).focus({ preventScroll: true });
  scrollTo(0, scroll);
}

const header = tabs.parentElement;
new ResizeObserver(() => document.documentElement.style.setProperty("--top", `${header.offsetHeight}px`)).observe(header);
fill(tabs, [...VIEWS].filter(([, view]) => view.title).map(([name, view]) => h("a", { "data-view": name }, view.title)));
history.scrollRestoration = "manual";
addEventListener("focusin", ({ target }) => (focused = main.contains(target) && target !== main ? selectorOf(target) : null));
addEventListener("hashchange", navigate);
await navigate();
