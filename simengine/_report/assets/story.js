// One run, unpacked: its events, with its tool calls and its log's errors as rows among them.

import { WallClock } from "./clock.js";
import { once, unpack } from "./data.js";
import { byTime } from "./events.js";

const sharedPieces = once(async () => JSON.parse(await unpack("shared")));

/** The address names a row by its `key`, which for an event is its `seq`. The last three are filled in when needed. */
const rowOf = (fields, key, kind, actor, time, seq) => ({ fields, key, kind, actor, time, seq, lane: null, trouble: null, words: null });

export async function loadStory(number) {
  const lines = (await unpack(`story-${number}`)).split("\n"), header = JSON.parse(lines.shift());
  if (header.missing) return header;
  const events = lines.map((line) => {
    const fields = JSON.parse(line), { seq, kind, actor } = fields;
    return rowOf(fields, seq, kind, actor, Date.parse(fields.at), seq);
  });
  const errors = header.errors.map(({ time, ...fields }, place) => rowOf(fields, `log${place}`, "log_error", "assistant", time));
  const timed = errors.filter((error) => error.time != null), rows = withToolCalls(events, header.tool_calls);
  const prompts = once(async () => JSON.parse(await unpack(`exchanges-${number}`)));
  return {
    ...header, events, lines, errors,
    rows: timed.length ? rows.concat(timed).sort(byTime) : rows,
    people: new Map((events[0].fields.people ?? []).map((person) => [person.id, person])),
    clock: new WallClock(header.offsets),
    exchange: async (seq) => rebuildExchange(await prompts(), seq),
  };
}

function withToolCalls(events, calls) {
  // A team's tool calls are events already.
  if (!calls.length || events.some((event) => event.kind === "team_declared")) return events;
  const ordered = Map.groupBy(calls, (call) => call.call), rows = [];
  for (const event of events) {
    const { seq, actor, time } = event;
    rows.push(event);
    ordered.get(seq)?.forEach((fields, place) => rows.push(rowOf(fields, `${seq}.${place}`, "tool_call", actor, time, seq)));
  }
  return rows;
}

/** The rows of one result, which may be a part of a conversation. */
export function rowsOf({ rows, events }, { span: [first, stop] }) {
  if (first === 0 && stop === events.length) return rows;
  const [from, to] = [events[first].time, events[Math.min(stop, events.length - 1)].time];
  return rows.filter(({ seq, time }) => (seq == null ? time >= from && time <= to : seq >= first && seq < stop));
}

async function rebuildExchange(packed, seq) {
  const exchange = packed?.exchanges[seq];
  if (!exchange) return null;
  const shared = await sharedPieces();
  const value = (reference) => {
    const [pieces, place] = reference < 0 ? [shared, ~reference] : [packed.pieces, reference];
    const text = (at) => (typeof pieces[at] === "string" ? pieces[at] : pieces[at].map(text).join(""));
    return parseExactly(text(place));
  };
  const { instructions, tools, settings, response } = exchange;
  const messages = [instructions, exchange.messages].flatMap(value);
  return { messages, tools: value(tools), settings: value(settings), response: value(response) };
}

/** Numbers keep their spelling where the browser can do that, since 37.0 may be wrong where 37 is right. */
export function parseExactly(json) {
  const keep = (_, value, context) => (typeof value === "number" && JSON.rawJSON ? JSON.rawJSON(context.source) : value);
  try {
    return JSON.parse(json, keep);
  } catch {
    return json; // Python also writes NaN
  }
}
