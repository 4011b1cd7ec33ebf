// Starts the page: the tabs, the theme, and the view that the address names.

const index = JSON.parse(await unpack("index"));
const VIEWS = new Map([
  ["overview", { title: "Overview", draw: gridView }],
  ["runs", { title: "Runs", draw: runsView }],
  ["run", { tab: "runs", draw: runView }],
  ["costs", { title: index.charts.length && "Costs", draw: plotsView }],
  ["timing", { title: index.windows.length && "Timing", draw: timingView }],
  ["statistics", { title: "Statistics", draw: tablesView }],
]);
const [main, tabs] = ["view", "tabs"].map((id) => document.getElementById(id));
const scrolled = new Map();

async function navigate(change) {
  const address = location.hash, home = index.runs.length === 1 ? ["run", "0"] : ["overview"];
  const [, ...asked] = address.split("/"), [name, place] = VIEWS.has(asked[0]) ? asked : home;
  const view = VIEWS.get(name);
  if (change) scrolled.set(new URL(change.oldURL).hash, scrollY);
  main.setAttribute("aria-busy", true);
  const content = await view.draw(index, Number(place));
  if (location.hash !== address) return;
  for (const drawn of main.querySelectorAll(".js-plotly-plot")) window.Plotly.purge(drawn);
  fill(main, index.notices.length > 0 && h("p.notice", index.notices.join(" ")), content).removeAttribute("aria-busy");
  main.dataset.view = name;
  for (const tab of tabs.children) tab.ariaCurrent = tab.hash === `#/${view.tab ?? name}` ? "page" : null;
  if (change) main.focus({ preventScroll: true });
  scrollTo(0, scrolled.get(address) ?? 0);
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  document.getElementById("theme").textContent = dark ? "Light theme" : "Dark theme";
  for (const element of document.querySelectorAll(".themed")) element.dispatchEvent(new Event("restyle"));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
document.getElementById("theme").addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
setTheme(prefersDark.matches);
fill(tabs, [...VIEWS].filter(([, view]) => view.title).map(([name, view]) => h("a", { href: `#/${name}` }, view.title)));
addEventListener("hashchange", navigate);
await navigate();
