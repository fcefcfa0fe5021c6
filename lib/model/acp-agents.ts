/** The agents of the `acp` adapter that Wakelock knows. `lib/runner/adapters/acp/` has their profiles. */
import type { UsageReports } from "./adapter-kinds.js";

interface AcpAgent {
  readonly title: string;
  /** The program's name is the agent's key. This argument makes it speak the protocol. */
  readonly argument: string;
  /** Matches the name of the program, or of its package. */
  readonly program: RegExp;
  readonly reports: UsageReports;
}

export const acpAgents = {
  gemini: {
    title: "Gemini CLI",
    argument: "--acp",
    program: /(?:^|\/)gemini(?:-cli)?(?:@[^/]+|\.\w+)?$/i,
    reports: { costUsd: "no", tokens: "yes" },
  },
  opencode: {
    title: "opencode",
    argument: "acp",
    program: /(?:^|\/)opencode(?:-ai)?(?:@[^/]+|\.\w+)?$/i,
    // It gives only the tokens of a turn's last request.
    reports: { costUsd: "yes", tokens: "no" },
  },
} satisfies Record<string, AcpAgent>;

export type AcpAgentName = keyof typeof acpAgents;
export const acpAgentNames = Object.keys(acpAgents) as AcpAgentName[];

/** The known agent that a command starts. A launcher such as `npx` may come first. */
export function acpAgentOf(command: readonly string[] = []): AcpAgentName | undefined {
  // The value of an option, as in `--provider gemini`, is not a program.
  const words = command.filter((_, index) => !/^--(?!yes$)\w/.test(command[index - 1] ?? ""));
  return acpAgentNames.find((name) => words.some((word) => acpAgents[name].program.test(word)));
}
