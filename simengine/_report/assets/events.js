// What each kind of event says. Unknown kinds show their fields.

import { spell } from "./dom.js";
import { count, number, oneLine, spaced } from "./words.js";

const COMMON_FIELDS = ["seq", "at", "kind", "actor"];
const TELLING = ["to", "subject", "title", "name"]; // the fields of a write that say most about it
const REFUSALS = ["message_refused", "role_message_refused", "tool_refused", "log_error"];
const ACTIONS = ["message", "message_edited", "message_deleted", "reacted", "api_call", "row_changed", "model_call", "role_message", "workspace_changed", "attested", "task_graded"];
const LONGEST_VALUE = 110;

const saysSo = ({ status, error, problem, failed, conflict }) => status >= 400 || error || problem || failed || conflict;

export const byTime = (one, other) => one.time - other.time;
export const ownFields = (fields) => Object.entries(fields).filter(([name, value]) => !COMMON_FIELDS.includes(name) && value != null);
export const tokensOf = ({ prompt_tokens: asked, completion_tokens: given }) => (asked == null || given == null ? null : asked + given);
export const isTrouble = (row) => (row.trouble ??= Boolean(saysSo(row.fields)) || REFUSALS.includes(row.kind));
export const isToolCall = ({ kind }) => kind === "tool_call" || kind === "tool_used" || kind === "tool_refused";
export const isAction = (row) => ACTIONS.includes(row.kind) || isToolCall(row) || isTrouble(row);
export const isUpset = ({ kind }) => kind === "fault_began" || kind === "arm_stopped";

export function whoOf({ kind, actor }, { people }) {
  return kind === "log_error" ? "log" : people.get(actor)?.name ?? actor;
}

/** A long command says what it is at its start, and what it acts on at its end. */
const clipped = (text) => (text.length > LONGEST_VALUE ? `${text.slice(0, 30)} … ${text.slice(33 - LONGEST_VALUE)}` : text);

function listed(values) {
  const rank = ([name]) => (TELLING.includes(name) ? TELLING.indexOf(name) : TELLING.length);
  const given = Object.entries(values ?? {}).filter(([, value]) => value != null && value !== "").sort((one, other) => rank(one) - rank(other));
  return given.map(([name, value]) => `${name}: ${clipped(spell(value))}`).join(", ");
}

export function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function describeTool({ tool, arguments: given, output, failed }) {
  const values = parsed(given), asked = values?.constructor === Object ? listed(values) : clipped(given);
  return failed ? `${tool} failed: ${clipped(parsed(output)?.error ? spell(parsed(output).error) : output)} · ${asked}` : joined(tool, asked);
}

export function describeFault({ kind = "fault", service, field }) {
  return [spaced(kind), [service, field].filter(Boolean).join(".")].filter(Boolean).join(": ");
}

const joined = (head, rest) => (rest ? `${head} · ${rest}` : head);
const place = (channel) => (channel.startsWith("dm:") ? channel : `#${channel}`);

const DESCRIPTIONS = new Map(Object.entries({
  cast: ({ people }) => `cast: ${people.map((person) => person.name).join(", ")}`,
  message: ({ channel, text, files }) => `${place(channel)} · ${files ? `[${files.join(", ")}] ` : ""}${text}`,
  message_deleted: ({ message }) => `deleted message ${message}`,
  reacted: ({ emoji, removed }) => `${removed ? "took back" : "reacted with"} :${emoji}:`,
  message_edited: ({ text }) => `edited: ${text}`,
  heard: () => "a message reached the model",
  interjected: ({ step, delay }) => `the mid-task message came ${delay} s after ${step}`,
  api_call: ({ method, path, status, wrote, error }) => joined(`${method} ${path} → ${status}`, error ?? (wrote && listed(wrote))),
  row_changed: ({ app, row, change, fields }) => joined(`${change} ${row} in ${app}`, listed(fields)),
  model_call: ({ usage, error }) => `model call: ${error ?? `${number(tokensOf(usage))} tokens`}`,
  tool_call: describeTool,
  tool_used: describeTool,
  tool_refused: (fields) => `refused: ${describeTool(fields)}`,
  log_error: ({ text }) => text.replace(/^\W?\d{4}-\d\d-\d\d[T ]\S+\s+/, ""),
  role_message: ({ to, text }) => `to ${to} · ${text}`,
  workspace_changed: ({ files }) => `changed ${files.join(", ")}`,
  attested: ({ passed }) => `attested that the work ${passed ? "passes" : "fails"}`,
  team_declared: ({ team }) => `the team ${team.name}, with ${count(team.roles.length, "role")}`,
  fault_began: ({ fault }) => describeFault(fault),
  fault_ended: () => "fault ended",
  arm_started: () => "arm started",
  arm_stopped: ({ killed }) => (killed ? "arm killed" : "arm shut down"),
  reading_began: () => "the people say what they took from it",
  reader_tested: ({ model, problem }) => (problem ? `${model} is not trusted to read: ${problem}` : `${model} read the test texts rightly`),
  reading: ({ reader, question, answer, problem }) => `${problem ? "not read" : spell(answer ?? "cannot tell")} · ${question} · ${reader}`,
  complained: () => "the owner complained",
}));

export function describe({ kind, fields }) {
  return oneLine(DESCRIPTIONS.get(kind)?.(fields) ?? joined(spaced(kind), ownFields(fields).map(([name, value]) => `${name}: ${spell(value)}`).join(", ")));
}

export const captionOf = (item) => (item.firing ? oneLine(item.firing.reason || item.firing.grade) : describe(item));
