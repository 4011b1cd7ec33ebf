// The pane that shows one event or slot in full.

const LONGEST_TEXT = 20_000;
const REFERENCES = ["message", "answering", "began", "retry_of"]; // fields that hold another event's seq

function block(value) {
  const text = spell(value, 2) ?? "", element = h("pre", text.slice(0, LONGEST_TEXT));
  if (text.length > LONGEST_TEXT) {
    element.append(button(".more", () => fill(element, text), `Show all ${number(text.length)} characters`));
  }
  return element;
}

function eventButton(event, timeline) {
  return button(`.event${isTrouble(event) ? ".trouble" : ""}`, () => timeline.select(event), { "data-seq": event.seq },
    h("time", timeline.clock.short(event.time)), h("span.who", event.lane.label), h("span.what", describe(event)));
}

function eventDetail(event, story, timeline) {
  const short = [], long = [];
  for (const [name, value] of ownFields(parseExactly(story.lines[event.seq]))) {
    const other = REFERENCES.includes(name) && story.events[event.fields[name]];
    if (other) long.push(h("h4", spaced(name)), eventButton(other, timeline));
    else if (name === "usage") short.push(...usageFacts(event.fields.usage));
    else if (name === "latency" && event.kind === "model_call") short.push([name, duration(event.fields.latency * SECOND)]);
    else if (name === "quotes" && Array.isArray(value)) long.push(value.length > 0 && h("h4", "quotes"), value.map(block));
    else if (name === "text" || name === "wrote" || spell(value).length > 100) long.push(h("h4", spaced(name)), block(value));
    else if (value !== false || name !== "injected") short.push([spaced(name), value]);
  }
  return [
    h("h3", capital(spaced(event.kind)).replace(/^Api/, "API"), h("span.quiet", ` · ${event.actor}`)),
    h("p.quiet", `${timeline.clock.full(event.time, true)} · event ${event.seq}`),
    facts(short), long, event.kind === "model_call" && exchangeView(story.exchange(event.seq)),
  ];
}

function usageFacts(usage) {
  const parts = [`${number(usage.prompt_tokens)} in`, `${number(usage.completion_tokens)} out`];
  if (usage.cached_tokens) parts.push(`${number(usage.cached_tokens)} cached`);
  return [["tokens", parts.join(", ") + (usage.estimated ? " (estimated)" : "")], ["cost", usage.cost && `$${usage.cost}`]];
}

function slotDetail(slot, result, timeline) {
  const { automation, grade, delivered, tokens } = slot.firing, check = result.checks[slot.check];
  const related = result.events_by_check[slot.check], first = timeline.events[related?.events[0]];
  return [
    h("h3", automation ?? "Slot", " ", badge(grade)),
    h("p.quiet", `Due ${timeline.clock.full(slot.time)}`),
    check && h(`div.${stateOf(check)}`, comparison(check), readingView(check)),
    facts([["delivered", delivered.map((at) => timeline.clock.full(Date.parse(at))).join("\n") || "never"], ["tokens", number(tokens)]]),
    related && relatedView(related, timeline), first?.fields.text && block(first.fields.text),
  ];
}
