// The address, which holds the whole view: #/VIEW?NAME=VALUE&...

const DELAY = 150; // browsers limit how often a page may rewrite its address
let waiting = {}, timer;

export function address() {
  const [, view = "", query = ""] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { view, asked: Object.fromEntries(new URLSearchParams(query)) };
}

export function link(view, asked = {}) {
  const query = new URLSearchParams(Object.entries(asked).filter(([, value]) => value != null && value !== ""));
  return `#/${view}${query.size ? "?" : ""}${query}`;
}

export const runLink = (run, more) => link("run", { id: run.id, ...more });
export const pairLink = (a, b) => link("pair", { a: a.id, b: b.id });

function changed(changes) {
  const { view, asked } = address();
  return link(view, { ...asked, ...changes });
}

/** Draws the view again with other values, as a step that Back undoes. */
export function go(changes) {
  flush();
  location.hash = changed(changes);
}

/** Writes down what the view already shows, such as a zoom. That is no step of its own. */
export function note(changes) {
  Object.assign(waiting, changes);
  timer ??= setTimeout(flush, DELAY);
}

function flush() {
  if (timer) history.replaceState(history.state, "", changed(waiting));
  forget();
}

/** What is still to be written belongs to a view that has been left. */
export function forget() {
  clearTimeout(timer);
  [waiting, timer] = [{}, undefined];
}

for (const name of ["click", "change"]) addEventListener(name, flush);
addEventListener("popstate", forget);
