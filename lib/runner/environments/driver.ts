import type { Environment } from "../../model/config.js";
import type { Env, Launch } from "../processes/launch.js";

export interface Mount {
  readonly source: string;
  /** Where it appears in confinement. */
  readonly path: string;
  readonly writable: boolean;
}

export function writable(path: string): Mount {
  return { source: path, path, writable: true };
}

export function readOnly(path: string): Mount {
  return { source: path, path, writable: false };
}

/** What a sandbox or a plugin is to confine. */
export interface Confinement {
  readonly environment: Environment;
  readonly cwd: string;
  /** The run's own files. Where two overlap, the longer path decides. */
  readonly mounts: readonly Mount[];
  /** What every confined process gets. */
  readonly env: Env;
  /** The part of it that names folders which the agent can write. */
  readonly homeEnv: Env;
}

export interface Wrapper {
  wrap(launch: Launch): Launch;
  /** Ends whatever was started outside the run's process tree. */
  stop(): Promise<void>;
}

/** Outermost first, which is the order to mount them in. */
export function byDepth<T extends { readonly path: string }>(items: readonly T[]): T[] {
  return items.toSorted((a, b) => a.path.length - b.path.length);
}
