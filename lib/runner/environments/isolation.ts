import { join } from "node:path";
import { type Agent, type EnvironmentKind, isConfined } from "../../model/config.js";
import type { WorkspaceSpec } from "../../model/protocol.js";

type Lifetime = "persistent" | "ephemeral";

interface Storage {
  readonly lifetime: Lifetime;
  /** Null is the user's own, as the runner found it. */
  readonly path: string | null;
}

export interface Isolation {
  readonly cwd: string;
  readonly workspace: Lifetime;
  readonly home: Storage;
  readonly session: Lifetime;
  readonly cache: Storage;
}

export interface IsolationInput {
  readonly mode: Agent["isolation"];
  readonly agentId: string;
  readonly environment: EnvironmentKind;
  readonly workspace: Pick<WorkspaceSpec, "kind" | "path">;
  /** Where things go that last as long as the runner's data, the workspace and the run. */
  readonly directories: { readonly root: string; readonly workspace: string; readonly run: string };
}

/** Where a run works, and what of it lasts until the next. */
export function isolate(input: IsolationInput): Isolation {
  const { mode, environment, workspace, directories } = input;
  const place = {
    cwd: workspace.path,
    workspace: workspace.kind === "ephemeral" ? "ephemeral" : "persistent",
  } as const;
  // A home holds code, such as shell profiles. What was written in confinement must stay there.
  const owner = `${input.agentId}.${environment}`;
  const runCache = ephemeral(join(directories.run, "cache"));

  if (mode === "run") {
    const home = ephemeral(join(directories.run, "home"));
    return { ...place, home, session: "ephemeral", cache: runCache };
  }
  if (mode === "workspace") {
    const home = persistent(join(directories.workspace, "homes", owner));
    return { ...place, home, session: "persistent", cache: runCache };
  }
  const ownPath = (kind: string): string | null =>
    isConfined(environment) ? join(directories.root, kind, owner) : null;
  const [home, cache] = [persistent(ownPath("homes")), persistent(ownPath("caches"))];
  return { ...place, home, session: "persistent", cache };
}

function persistent(path: string | null): Storage {
  return { lifetime: "persistent", path };
}

function ephemeral(path: string): Storage {
  return { lifetime: "ephemeral", path };
}
