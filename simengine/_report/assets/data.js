// Unpacks the data in the page, each part when it is first needed, and ties the index's parts to each other.

export async function unpack(id) {
  const holder = document.getElementById(id);
  if (!holder) return null;
  const text = holder.textContent;
  const bytes = Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

export function once(make) {
  let value;
  return () => (value ??= make());
}

export const index = JSON.parse(await unpack("index"));
const configurations = new Map(index.configurations.map((each) => [each.id, each]));

for (const group of index.groups) {
  const { scenario } = group, configuration = configurations.get(group.configuration);
  const runs = group.runs.map((place) => Object.assign(index.runs[place], { group, scenario, name: configuration.name }));
  Object.assign(group, { runs, configuration, track: scenario.split("/")[0] });
}

/** A hunt chose its runs for failing, so only these groups are in a total or a comparison. */
export const counted = index.groups.filter((group) => !group.hunted);

/** Every result by its id, with those of the baseline that a regression leads to. */
export const runs = new Map([...(index.baseline?.runs ?? []), ...index.runs].map((run) => [run.id, run]));

for (const loss of index.baseline?.losses ?? []) {
  loss.pairs = loss.pairs.map((pair) => pair.map((id) => runs.get(id)));
  for (const [earlier, now] of loss.pairs) now.regression = { earlier, loss };
}
