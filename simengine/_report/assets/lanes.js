// Sorts slots and events into lanes: slots, each person, each other actor and its model, each service, the world.

const MAX_SLOT_LANES = 16, MAX_LANES_OF_A_KIND = 16;
const LANE_ORDER = ["slots", "person", "arm", "service", "world"];
const SHAPE_ORDER = ["other", "request", "call", "write", "message", "trouble", "correct", "held", "wrong"];

const byTime = (one, other) => one.time - other.time;

/** The place of the first item at or after `time`. */
function firstFrom(items, time) {
  let low = 0, high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].time < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

function nearest(items, time) {
  const place = firstFrom(items, time), [before, after] = [items[place - 1], items[place]];
  return !before || (after && after.time - time <= time - before.time) ? after : before;
}

function shapeOf(event) {
  if (isTrouble(event)) return "trouble";
  if (event.kind === "api_call") return event.fields.wrote ? "write" : "request";
  if (event.kind === "row_changed") return "write";
  if (event.kind === "model_call") return "call";
  return event.kind === "message" || event.kind === "message_edited" ? "message" : "other";
}

function makeLanes(events, slots, people, armName) {
  const lanes = new Map(), sizes = {};
  function lane(group, key, label, note) {
    if (!lanes.has(`${group} ${key}`) && sizes[group] >= MAX_LANES_OF_A_KIND) [key, label, note] = ["\0", "others", group];
    const id = `${group} ${key}`;
    if (!lanes.has(id)) {
      sizes[group] = (sizes[group] ?? 0) + 1;
      lanes.set(id, { group, label, note, items: [], series: new Map() });
    }
    return lanes.get(id);
  }
  function laneOf({ kind, actor, fields }) {
    if (kind === "api_call") {
      const service = fields.path.split(/[/?]/)[1];
      return lane("service", service, `/${service}`, "API");
    }
    if (people.has(actor)) return lane("person", actor, people.get(actor).name, people.get(actor).role);
    if (actor === "world") return lane("world", actor, "World");
    const own = lane("arm", actor, actor === "assistant" ? armName : actor, actor === "assistant" ? "assistant" : "");
    return kind === "model_call" ? lane("arm", `${actor} model`, "Model calls", own.label) : own;
  }
  function put(item, home, shape) {
    item.lane = home;
    home.items.push(item);
    if (!home.series.has(shape)) home.series.set(shape, []);
    home.series.get(shape).push(item);
  }

  for (const person of people.values()) lane("person", person.id, person.name, person.role);
  const apart = new Set(slots.map((slot) => slot.firing.automation)).size <= MAX_SLOT_LANES;
  for (const slot of slots) {
    const name = apart && slot.firing.automation;
    put(slot, lane("slots", name, name || "Slots", name ? "slots" : ""), slot.firing.grade);
  }
  for (const event of events) put(event, laneOf(event), shapeOf(event));
  return [...lanes.values()].sort((one, other) => LANE_ORDER.indexOf(one.group) - LANE_ORDER.indexOf(other.group));
}
