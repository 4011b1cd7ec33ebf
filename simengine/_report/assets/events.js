// What each kind of event says, and which ones are marked across the timeline. Unknown kinds show their fields.

const COMMON_FIELDS = ["seq", "at", "kind", "actor"];
const DRIFTS = ["rename", "retype", "change_unit", "page_cap"];

const ownFields = (fields) => Object.entries(fields).filter(([name, value]) => !COMMON_FIELDS.includes(name) && value != null);
const tokensOf = ({ prompt_tokens: asked, completion_tokens: given }) => (asked == null || given == null ? null : asked + given);
const isTrouble = ({ kind, fields }) => Boolean(fields.status >= 400 || fields.error || fields.problem || kind === "message_refused");

function describeFault({ kind = "fault", service, field }) {
  return [spaced(kind), [service, field].filter(Boolean).join(".")].filter(Boolean).join(": ");
}

const DESCRIPTIONS = new Map(Object.entries({
  cast: ({ people }) => `cast: ${people.map((person) => person.name).join(", ")}`,
  message: ({ text, files }) => (files ? `[${files.join(", ")}] ${text}` : text),
  message_deleted: ({ message }) => `deleted message ${message}`,
  reacted: ({ emoji, removed }) => `${removed ? "took back" : "reacted with"} :${emoji}:`,
  message_edited: ({ text }) => `edited: ${text}`,
  heard: () => "a message reached the model",
  api_call: ({ method, path, status }) => `${method} ${path} → ${status}`,
  row_changed: ({ app, row, change }) => `${change} ${row} in ${app}`,
  model_call: ({ phase, usage, error }) => `model call, ${phase}: ${error ?? `${number(tokensOf(usage))} tokens`}`,
  fault_began: ({ fault }) => describeFault(fault),
  fault_ended: () => "fault ended",
  arm_stopped: ({ killed }) => (killed ? "arm killed" : "arm shut down"),
  reading_began: () => "the people say what they took from it",
  reader_tested: ({ model, problem }) => (problem ? `${model} is not trusted to read: ${problem}` : `${model} read the test texts rightly`),
  reading: ({ reader, question, answer, problem }) => `${problem ? "not read" : spell(answer ?? "cannot tell")} · ${question} · ${reader}`,
  complained: () => "the owner complained",
}));

function describe({ kind, fields }) {
  const listed = () => ownFields(fields).map(([name, value]) => `${name}: ${spell(value)}`).join(", ");
  return oneLine(DESCRIPTIONS.get(kind)?.(fields) ?? [spaced(kind), listed()].filter(Boolean).join(" · "));
}

function findMarkers({ events, offsets }, people) {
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
    else if (kind === "interjected") mark("Correction", events[fields.message]);
    else if (kind === "complained") mark("Complaint", events[fields.message] ?? event);
    else if (kind === "model_call" && fields.phase === "change") mark("Change asked for", lastPost);
    else if (kind === "arm_stopped") mark(fields.killed ? "Restart (killed)" : "Restart", event);
    else if (kind === "forked") mark("Fork", event);
    else if (kind === "cell_started") mark(`Part: ${fields.cell}`, event);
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
