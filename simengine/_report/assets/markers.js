// The moments that are marked across all the lanes of the timeline.

import { byTime, describeFault } from "./events.js";

const DRIFTS = ["rename", "retype", "change_unit", "page_cap"];

export function findMarkers({ events, offsets, people }) {
  const markers = [], faults = new Map(), marked = new Set();
  let lastPost;
  const mark = (label, event) => {
    if (!event || marked.has(event)) return;
    marked.add(event);
    markers.push({ label, time: event.time, event });
  };
  for (const event of events) {
    const { kind, fields } = event;
    if (kind === "message" && people.has(event.actor)) lastPost = event;
    else if (kind === "interjected") mark("Mid-task message", events[fields.message]);
    else if (kind === "complained") mark("Complaint", events[fields.message] ?? event);
    else if (kind === "model_call" && fields.phase === "change") mark("Change asked for", lastPost);
    else if (kind === "arm_stopped") mark(fields.killed ? "Restart (killed)" : "Restart", event);
    else if (kind === "forked") mark("Fork", event);
    else if (kind === "cell_started") mark(`Cell: ${fields.cell}`, event);
    else if (kind === "fault_ended" && faults.has(fields.began)) faults.get(fields.began).until = event.time;
    else if (kind === "fault_began" && fields.fault.kind !== "restart") {
      mark(`${DRIFTS.includes(fields.fault.kind) ? "Drift" : "Fault"} · ${describeFault(fields.fault)}`, event);
      faults.set(event.seq, markers.at(-1));
    }
  }
  offsets.slice(1).forEach((offset, before) => {
    markers.push({ label: `Clocks change · ${offsets[before].name} → ${offset.name}`, time: offset.from });
  });
  return markers.sort(byTime);
}
