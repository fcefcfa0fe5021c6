/** Every kind of environment: its capabilities, its own config keys, and their checks. */
import * as z from "zod";
import { Argv, absolute, error, type Findings, runnable, Text } from "./config-fields.js";
import { PodSettings } from "./pod-settings.js";

type Values<Keys> = { [Key in keyof Keys]?: z.infer<Keys[Key]> };

interface Declaration<Keys extends z.ZodRawShape> {
  /** Runs are kept from the user's files. They may be untrusted, and never share a folder. */
  readonly confined: boolean;
  /** The runner is here, is `launched` elsewhere by the driver, or is `deployed` by the user. */
  readonly runner: "local" | "launched" | "deployed";
  /** Agents use the programs that are installed on the runner's machine. */
  readonly hasRunnerPrograms: boolean;
  /** The confinement is known to hold an agent that is root. A plugin's launcher may not. */
  readonly containsRoot: boolean;
  /** The confinement is as strict as an agent CLI's own sandbox, which may not start inside it. */
  readonly replacesCliSandbox: boolean;
  /** `forceKubernetes` may name it. */
  readonly isCluster: boolean;
  /** Each must be optional and have no default. `check` reports one that is missing. */
  readonly keys: Keys;
  check?(path: string[], settings: Values<Keys>): Findings;
}

function kind<Keys extends z.ZodRawShape>(declaration: Declaration<Keys>): Declaration<Keys> {
  return declaration;
}

export const environmentKinds = {
  local: kind({
    confined: false,
    runner: "local",
    hasRunnerPrograms: true,
    containsRoot: false,
    replacesCliSandbox: false,
    isCluster: false,
    keys: {},
  }),
  ssh: kind({
    confined: false,
    runner: "launched",
    hasRunnerPrograms: true,
    containsRoot: false,
    replacesCliSandbox: false,
    isCluster: false,
    keys: {
      host: Text.optional().describe("ssh: the destination, as ssh takes it"),
      sshArgs: Argv.optional().describe("ssh: more arguments for ssh"),
      remoteCommand: Argv.min(1).optional().describe("ssh: how to start wakelock on the host"),
      remoteData: Text.optional().describe("ssh: the runner's data directory on the host"),
    },
    *check(path, { host }) {
      if (!host) yield* error(path, "an ssh environment needs a host, such as host: me@build-box.");
      if (host?.startsWith("-")) {
        yield* error([...path, "host"], "must not start with a dash. Options go in sshArgs.");
      }
    },
  }),
  sandbox: kind({
    confined: true,
    runner: "local",
    hasRunnerPrograms: true,
    containsRoot: true,
    replacesCliSandbox: true,
    isCluster: false,
    keys: {
      network: z.boolean().optional().describe("sandbox: false cuts the agent off the network"),
      readOnlyPaths: z
        .array(Text)
        .optional()
        .describe("sandbox: more paths that the agent may read"),
    },
    *check(path, { readOnlyPaths = [] }) {
      for (const [index, folder] of readOnlyPaths.entries()) {
        yield* absolute([...path, "readOnlyPaths", String(index)], folder);
      }
    },
  }),
  plugin: kind({
    confined: true,
    runner: "local",
    hasRunnerPrograms: false,
    containsRoot: false,
    replacesCliSandbox: false,
    isCluster: false,
    keys: {
      launcher: Argv.min(1).optional().describe("plugin: the command that wraps the agent"),
      stopCommand: Argv.min(1)
        .optional()
        .describe("plugin: ends what the launcher started elsewhere"),
    },
    *check(path, { launcher, stopCommand }) {
      if (launcher === undefined) {
        yield* error(path, "a plugin environment needs a launcher, such as launcher: [./wrap.sh].");
      }
      yield* runnable([...path, "launcher"], launcher);
      yield* runnable([...path, "stopCommand"], stopCommand);
    },
  }),
  kubernetes: kind({
    confined: true,
    runner: "deployed",
    hasRunnerPrograms: true,
    containsRoot: true,
    replacesCliSandbox: false,
    isCluster: true,
    keys: { pod: PodSettings.optional().describe("kubernetes: gives each run a pod of its own") },
  }),
};

type Kinds = typeof environmentKinds;
export type KindSettings<K extends keyof Kinds> = Values<Kinds[K]["keys"]>;

/** Inference from a parameter's position turns a union into an intersection. */
type Intersection<T> = (T extends T ? (x: T) => void : never) extends (x: infer I) => void
  ? I
  : never;

export const keysOfAllKinds: Intersection<Kinds[keyof Kinds]["keys"]> = Object.assign(
  {},
  ...Object.values(environmentKinds).map(({ keys }) => keys),
);
