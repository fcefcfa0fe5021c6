/** What a config's checks need to know of each adapter. `lib/runner/adapters/` has the rest. */
import { acpAgentOf, acpAgents } from "./acp-agents.js";

/** Whether an agent reports all of its cost and tokens. A budget counts only what is reported. */
export type UsageReports = Readonly<Record<"costUsd" | "tokens", "yes" | "no" | "unknown">>;

interface AdapterKind {
  /** Null if the adapter's name is its default command. Otherwise an agent must give a command. */
  readonly exampleCommand: string | null;
  /** Which of an agent's settings the adapter puts into effect. */
  readonly enforces: Readonly<Record<"model" | "maxTurns" | "permissions" | "allow", boolean>>;
  reports(command: readonly string[] | undefined): UsageReports;
  /** The default of an agent's `silenceTimeout`. */
  readonly silenceTimeout: string;
  /** What a runner needs besides protocol 1, in order to start such an agent. */
  readonly capability?: "acp";
  /** For an adapter of many programs: the one whose login the agent uses, if that is known. */
  programOf?(command: readonly string[] | undefined): string | undefined;
}

const cliSettings = { model: true, maxTurns: true, permissions: true, allow: false };

export const adapterKinds: Readonly<Record<"claude" | "codex" | "acp" | "process", AdapterKind>> = {
  claude: {
    exampleCommand: null,
    enforces: cliSettings,
    reports: () => ({ costUsd: "yes", tokens: "yes" }),
    silenceTimeout: "off",
  },
  codex: {
    exampleCommand: null,
    enforces: cliSettings,
    reports: () => ({ costUsd: "no", tokens: "yes" }),
    silenceTimeout: "off",
  },
  acp: {
    exampleCommand: "[gemini, --acp]",
    enforces: { ...cliSettings, allow: true },
    reports(command) {
      const known = acpAgentOf(command);
      return known ? acpAgents[known].reports : { costUsd: "unknown", tokens: "unknown" };
    },
    silenceTimeout: "30m",
    capability: "acp",
    programOf: acpAgentOf,
  },
  process: {
    exampleCommand: "[npm, run, lint]",
    enforces: { model: false, maxTurns: false, permissions: false, allow: false },
    // Its result file is the user's own account of what it spent.
    reports: () => ({ costUsd: "yes", tokens: "yes" }),
    silenceTimeout: "off",
  },
};
