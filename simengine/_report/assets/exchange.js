// A model exchange: the reply first, then the conversation that was sent.

import { block, fill, fold, h, spell } from "./dom.js";
import { count, oneLine } from "./words.js";

/** The reference arm's conversation is made of plain records. */
function entryText(entry) {
  const given = Object.entries(entry).filter(([name, value]) => name !== "kind" && value != null);
  return given.map(([name, value]) => (name === "text" ? spell(value) : `${name}: ${spell(value)}`)).join("\n");
}

function turnText(message) {
  if (message?.constructor !== Object) return spell(message, 2);
  if (!("role" in message)) return entryText(message);
  const { content, tool_calls: calls } = message;
  const parts = Array.isArray(content) ? content.map((part) => part?.text ?? part) : [content];
  const asked = (Array.isArray(calls) ? calls : []).map((call) => (
    call?.function ? `→ ${spell(call.function.name)} ${spell(call.function.arguments)}` : call
  ));
  return [...parts, ...asked].filter(Boolean).map((part) => spell(part, 2)).join("\n\n");
}

function turn(role, value, preview, open) {
  return fold([h("span.who", role), h("span.what", oneLine(preview))], () => block(value), open);
}

export function exchangeView(loading) {
  const element = h("div.exchange", h("p.quiet", "Unpacking the exchange…"));
  loading.then((exchange) => {
    if (!exchange) {
      return fill(element, h("p.notice", "This exchange is left out for size. It is in the run's folder, in run.db."));
    }
    const { messages, tools, settings, response } = exchange, reply = response?.choices?.[0]?.message;
    fill(element,
      h("h4", "Response"), block(reply ? turnText(reply) : response ?? "None was recorded."),
      h("h4", `Request · ${count(messages.length, "message")}`),
      messages.map((message, place) => {
        const text = turnText(message);
        return turn(spell(message?.role ?? message?.kind ?? "?"), text, text, place === messages.length - 1);
      }),
      Array.isArray(tools) && turn("tools", tools, tools.map((tool) => tool?.function?.name).join(", ")),
      Object.keys(settings).length > 0 && turn("settings", settings, spell(settings)),
      reply && turn("raw reply", response, spell(response)));
  });
  return element;
}
