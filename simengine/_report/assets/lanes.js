// Sorts firings and events into lanes: firings, each person, each other actor with its model and tools, each service, the world.

import { isToolCall, isTrouble } from "./events.js";

const MAX_FIRING_LANES = 16, MAX_LANES_OF_A_KIND = 16;
const LANE_ORDER = ["firings", "person", "arm", "service", "world"];
export const SHAPE_ORDER = ["other", "request", "call", "tool", "write", "message", "trouble", "correct", "held", "wrong"];

/** The place of the first item at or after `time`. */
export function firstFrom(items, time) {
  let low = 0, high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].time < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function nearest(items, time) {
  const place = firstFrom(items, time), [before, after] = [items[place - 1], items[place]];
  return !before || (after && after.time - time <= time - before.time) ? after : before;
}

function shapeOf(event) {
  if (isTrouble(event)) return "trouble";
  if (event.kind === "api_call") return event.fields.wrote ? "write" : "request";
  if (event.kind === "row_changed" || event.kind === "workspace_changed") return "write";
  if (isToolCall(event)) return "tool";
  if (event.kind === "model_call") return "call";
  return ["message", "message_edited", "role_message"].includes(event.kind) ? "message" : "other";
}

export function makeLanes(events, firings, people, armName) {
  const lanes = Object.fromEntries(LANE_ORDER.map((group) => [group, new Map()]));
  function lane(group, key, label, note) {
    const alike = lanes[group];
    if (!alike.has(key) && alike.size >= MAX_LANES_OF_A_KIND) [key, label, note] = ["\0", "others", group];
    if (!alike.has(key)) alike.set(key, { group, label, note, items: [], series: new Map() });
    return alike.get(key);
  }
  function laneOf(event) {
    const { kind, actor, fields } = event;
    if (kind === "api_call") {
      const service = fields.path.match(/[/?]([^/?]*)/)?.[1];
      return lane("service", service, `/${service}`, "API");
    }
    if (people.has(actor)) return lane("person", actor, people.get(actor).name, people.get(actor).role);
    if (actor === "world") return lane("world", actor, "World");
    const own = lane("arm", actor, actor === "assistant" ? armName : actor, actor === "assistant" ? "assistant" : "");
    if (isToolCall(event)) return lane("arm", `${actor} tools`, "Tool calls", own.label);
    if (kind === "log_error") return lane("arm", "log", "Log errors", own.label);
    return kind === "model_call" ? (own.model ??= lane("arm", `${actor} model`, "Model calls", own.label)) : own;
  }
  function put(item, home, shape) {
    item.lane = home;
    home.items.push(item);
    if (!home.series.has(shape)) home.series.set(shape, []);
    home.series.get(shape).push(item);
  }

  for (const person of people.values()) lane("person", person.id, person.name, person.role);
  const apart = new Set(firings.map((item) => item.firing.automation)).size <= MAX_FIRING_LANES;
  for (const item of firings) {
    const name = apart && item.firing.automation;
    put(item, lane("firings", name, name || "Firings", name ? "firings" : ""), item.firing.grade);
  }
  for (const event of events) put(event, laneOf(event), shapeOf(event));
  return LANE_ORDER.flatMap((group) => [...lanes[group].values()]);
}
