// Builds elements. Text only ever goes in as text nodes, so nothing from a run can become markup.

function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

function button(classes, onclick, ...children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return h(`button${classes}`, { type: "button", onclick, ...attributes }, children);
}

/** Shows a long list a page at a time. `more` must be placed after `parent`. */
function paged(parent, items, draw, size = 200) {
  let shown = 0;
  const more = button(".more", next);
  function next() {
    parent.append(...items.slice(shown, (shown += size)).map(draw));
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${number(items.length - shown)} left)`;
  }
  next();
  return more;
}

function table(headings, rows, draw) {
  const body = h("tbody");
  const head = h("thead", h("tr", headings.map((name) => h("th", { scope: "col" }, name))));
  return h("div.card.scrolls", h("table", head, body), paged(body, rows, draw));
}

/** A <details> whose content is made when it is first opened. */
function fold(summary, content, open = false) {
  const details = h("details", h("summary", summary));
  const load = () => details.children.length === 1 && details.append(content());
  details.addEventListener("toggle", load);
  if ((details.open = open)) load();
  return details;
}

function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== "");
  return h("dl.facts", known.map(([name, value]) => [h("dt", name), h("dd", value instanceof Node ? value : spell(value))]));
}

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
