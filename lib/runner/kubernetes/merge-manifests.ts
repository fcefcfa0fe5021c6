/** Merges parts of a pod template, much as `kubectl patch` does. */

type Fields = Readonly<Record<string, unknown>>;

/** The lists whose items are matched up, and the field that matches them. Others are replaced. */
const mergeKeys = new Map([
  ["containers", "name"],
  ["initContainers", "name"],
  ["volumes", "name"],
  ["env", "name"],
  ["volumeMounts", "mountPath"],
]);

/** Where the two differ, `patch` wins. A null in it removes the field. */
export function mergeManifests(base: unknown, patch: unknown, field = ""): unknown {
  if (patch === undefined) return base;
  const key = mergeKeys.get(field);
  if (key && isList(base) && isList(patch)) {
    const items = new Map(base.map((item) => [item[key], item as unknown]));
    for (const item of patch) items.set(item[key], mergeManifests(items.get(item[key]), item));
    return [...items.values()];
  }
  if (!isFields(base) || !isFields(patch)) return patch ?? undefined;
  const names = Object.keys({ ...base, ...patch });
  return Object.fromEntries(
    names.map((name) => [name, mergeManifests(base[name], patch[name], name)]),
  );
}

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isList(value: unknown): value is Fields[] {
  return Array.isArray(value) && value.every(isFields);
}
