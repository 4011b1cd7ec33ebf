// Builds elements. Text only ever goes in as text nodes, so nothing from a run can become markup.

const LONGEST_TEXT = 20_000;
const DRAWN = new Set(["svg", "line", "path", "circle", "text", "title"]);

export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = DRAWN.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  if (element.firstChild) element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

export function button(classes, onclick, ...children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return h(`button${classes}`, { type: "button", onclick, ...attributes }, children);
}

/** Lets a scenario's name wrap between its words. */
export const breakable = (name) => name.split(/(?<=[_/])/).map((word, place) => [place > 0 && h("wbr"), word]);

/** `options` are pairs of a value and its words. */
export function select(id, label, options, chosen, choose) {
  const listed = options.map(([value, words]) => h("option", { value, selected: value === chosen }, words));
  return h("select", { id, "aria-label": label, onchange: ({ target }) => choose(target.value) }, listed);
}

/** Shows a long list a page at a time. `more` must be placed after `parent`. */
export function paged(parent, items, draw, size = 60) {
  let shown = 0;
  const more = button(".more", next);
  function next() {
    parent.append(...items.slice(shown, (shown += size)).map(draw));
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${(items.length - shown).toLocaleString("en-US")} left)`;
  }
  next();
  return more;
}

export function list(items, draw, size) {
  const parent = h("div");
  return [parent, paged(parent, items, draw, size)];
}

// A heading sticks to the nearest box that scrolls. So only a table that is too wide gets a box of its own.
const widths = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.isConnected) requestAnimationFrame(() => fit(target.closest(".tabled")));
    else widths.unobserve(target);
  }
});

export function fit(card) {
  card.classList.toggle("scrolls", card.firstChild.offsetWidth > card.clientWidth + 1);
}

export function table(headings, rows, draw, classes = "") {
  const body = h("tbody"), head = h("thead", h("tr", headings.map((name) => h("th", { scope: "col" }, name))));
  const card = h("div.card.tabled", h(`table${classes}`, head, body), paged(body, rows, draw));
  for (const each of [card, card.firstChild]) widths.observe(each);
  return card;
}

/** A <details> whose content is made when it is first opened. */
export function fold(summary, content, open = false) {
  const details = h("details", h("summary", summary));
  const load = () => details.children.length === 1 && details.append(h("div", content()));
  details.addEventListener("toggle", load);
  if ((details.open = open)) load();
  return details;
}

export const spell = (value, indent) => (typeof value === "string" ? value : JSON.stringify(value, null, indent) ?? "");

export function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== "");
  return h("dl.facts", known.map(([name, value]) => [h("dt", name), h("dd", value instanceof Node ? value : spell(value))]));
}

export function block(value) {
  const text = spell(value, 2), element = h("pre", text.slice(0, LONGEST_TEXT));
  if (text.length > LONGEST_TEXT) {
    element.append(button(".more", () => fill(element, text), `Show all ${text.length.toLocaleString("en-US")} characters`));
  }
  return element;
}

export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
