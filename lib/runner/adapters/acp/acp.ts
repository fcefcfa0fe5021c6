/** Any agent that speaks the Agent Client Protocol on its standard input and output. */
import { basename } from "node:path";
import { acpAgentOf } from "../../../model/acp-agents.js";
import type { Agent } from "../../../model/config.js";
import { type Adapter, proxyVariables } from "../adapter.js";
import { attach, readTotals } from "./attach.js";
import { profileOf, profiles } from "./profiles.js";

export const acpAdapter: Adapter = {
  variables: (agent) => [proxyVariables, ...(profileOf(agent)?.variables ?? [])],
  homeVariables: Object.values(profiles).flatMap((profile) => profile.homeVariables),
  logins: Object.values(profiles).map((profile) => profile.login),
  output: "json",
  installCommand,
  configLines,
  attach,
  readTotals,
  async invoke(context) {
    // The protocol's library is loaded only when a run needs it.
    const { AcpInvocation } = await import("./invocation.js");
    return new AcpInvocation(context);
  },
};

/** A launcher such as `npx` might download the agent if it were asked for the version. */
function installCommand(agent: Agent): string | undefined {
  const isDirect = basename(agent.command?.[0] ?? "") === acpAgentOf(agent.command);
  return isDirect ? `npm install -g ${profileOf(agent)?.packageName}` : undefined;
}

function configLines(testCommand: string | undefined): string[] {
  const allow = `allow: { commands: [${testCommand ?? "npm test"}] }`;
  return testCommand
    ? ["# Lets it run the tests, and so any code that it writes (docs/acp.md):", allow]
    : [
        "# Under `edit`, it cannot run tests or builds until you allow them (docs/acp.md):",
        `# ${allow}`,
      ];
}
