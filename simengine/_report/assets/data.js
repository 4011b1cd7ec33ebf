// Unpacks the data in the page, each part when it is first needed.

async function unpack(id) {
  const holder = document.getElementById(id);
  if (!holder) return null;
  const text = holder.textContent;
  const bytes = Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

function once(make) {
  let value;
  return () => (value ??= make());
}

const sharedPieces = once(async () => JSON.parse(await unpack("shared")));

async function loadStory(number) {
  const [header, ...lines] = (await unpack(`story-${number}`)).split("\n");
  const events = lines.map((line) => {
    const event = JSON.parse(line);
    return { fields: event, seq: event.seq, kind: event.kind, actor: event.actor, time: Date.parse(event.at) };
  });
  const prompts = once(async () => JSON.parse(await unpack(`exchanges-${number}`)));
  return { ...JSON.parse(header), events, lines, exchange: async (seq) => rebuildExchange(await prompts(), seq) };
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
function parseExactly(json) {
  const keep = (_, value, context) => (typeof value === "number" && JSON.rawJSON ? JSON.rawJSON(context.source) : value);
  try {
    return JSON.parse(json, keep);
  } catch {
    return json; // Python also writes NaN
  }
}
