import { isDeepStrictEqual } from "node:util";
import { Agent, Environment, Project } from "../model/config.js";
import { lookUp } from "../model/fields.js";
import { hiddenCredentials, redactUrlsIn } from "../model/redact-url.js";
import { isTree, keysOfBoth, type Tree } from "../model/tree.js";

export interface Change {
  /** Such as `agents.coder.model`. */
  readonly path: string;
  readonly kind: "added" | "removed" | "changed";
  readonly before?: unknown;
  readonly after?: unknown;
}

/** The default values of an entry in each section. The diff of a new entry omits them. */
const entryDefaults: Readonly<Record<string, Tree>> = {
  agents: Agent.omit({ adapter: true }).parse({}),
  environments: Environment.omit({ kind: true }).parse({}),
  projects: Project.parse({}),
};

/** These values are hidden, because they can hold a credential and diffs end up in CI logs. */
const sensitivePath =
  /^settings\.webhook(Url|Secret)$|^((agents|accounts)\.[^.]+|projects\.[^.]+\.merge)\.env\.[^.]+$/;

/** The values that differ between two configs. A removed entry counts as one change. */
export function diffConfigs(before: Tree, after: Tree): Change[] {
  return diff([], before, after);
}

function diff(path: readonly string[], before: unknown, after: unknown): Change[] {
  if (isDeepStrictEqual(before, after)) return [];
  const name = path.join(".");
  if (isTree(after) && (isTree(before) || before === undefined)) {
    const base = before ?? (path.length === 2 ? lookUp(entryDefaults, path[0] ?? null) : {}) ?? {};
    const changes = keysOfBoth(after, base).flatMap((key) =>
      diff([...path, key], lookUp(base, key), lookUp(after, key)),
    );
    if (before !== undefined) return changes;
    const given = changes.filter(({ kind }) => kind !== "removed");
    if (given.length === 0) return [{ path: name, kind: "added", after: {} }];
    return given.map((change) => ({ path: change.path, kind: "added", after: change.after }));
  }
  if (after === undefined) return [{ path: name, kind: "removed" }];
  const kind = before === undefined ? "added" : "changed";
  return [{ path: name, kind, before: masked(name, before), after: masked(name, after) }];
}

function masked(path: string, value: unknown): unknown {
  if (typeof value !== "string") return value;
  return sensitivePath.test(path) ? "(hidden)" : redactUrlsIn(value, hiddenCredentials);
}
