/** What is particular to each known agent. An agent without a profile gets the protocol alone. */
import { type AcpAgentName, acpAgentOf, acpAgents } from "../../../model/acp-agents.js";
import type { Agent } from "../../../model/config.js";
import type { Env } from "../../machine/programs.js";
import type { AdapterContext, Login } from "../adapter.js";

export interface Profile {
  readonly packageName: string;
  /** The runner's variables that the agent inherits. */
  readonly variables: readonly RegExp[];
  readonly homeVariables: readonly string[];
  readonly login: Login;
  /** Variables that the agent gets unless the run has its own values for them. */
  defaults(context: AdapterContext): Env;
  /** It sends a `usage_update` after each request, whose `used` is that request's tokens. */
  readonly reportsEachRequest?: boolean;
  /** Matches a line of its log, and captures an error of the provider's that the protocol omits. */
  readonly loggedError?: RegExp;
}

const gemini: Profile = {
  packageName: "@google/gemini-cli",
  variables: [
    /^GEMINI_(API_KEY|MODEL|TELEMETRY_ENABLED|CLI_TRUST_WORKSPACE)$/,
    /^GOOGLE_(API_KEY|CLOUD_(PROJECT|LOCATION)|(GEMINI|VERTEX)_BASE_URL)$/,
  ],
  homeVariables: ["GEMINI_CLI_HOME"],
  login: {
    credentials: /^(GEMINI|GOOGLE|GOOGLE_GENERATIVE_AI)_API_KEY$/,
    folder: "GEMINI_CLI_HOME",
  },
  // It prefers the login that its settings select to a key, and loads no session if they select none.
  defaults({ spec, env, hasUserHome }): Env {
    const isBound = "GEMINI_API_KEY" in { ...spec.agent.env, ...spec.accountEnv };
    const usesKey = env.GEMINI_API_KEY && (isBound || !hasUserHome);
    return usesKey ? { GEMINI_CLI_AUTH_OVERRIDE: "gemini-api-key" } : {};
  },
  reportsEachRequest: true,
};

/**
 * By default opencode asks before almost nothing. A subagent's questions never reach the client, and
 * it would wait for ever. So under `edit` there are no subagents, and under `full` no questions.
 */
const opencodePermissions = {
  edit: { edit: "ask", bash: "ask", webfetch: "ask", websearch: "ask", task: "deny" },
  full: { read: "allow", external_directory: "allow", doom_loop: "allow" },
};

const opencodeKeys = /^(OPENCODE|ANTHROPIC|OPENAI|OPENROUTER|GEMINI|GOOGLE_GENERATIVE_AI)_API_KEY$/;

const opencode: Profile = {
  packageName: "opencode-ai",
  variables: [opencodeKeys, /^(ANTHROPIC|OPENAI)_BASE_URL$/, /^OPENCODE_DISABLE_\w+$/],
  homeVariables: ["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"],
  login: { credentials: /^(OPENCODE_(API_KEY|AUTH_CONTENT)|OPENROUTER_API_KEY)$/ },
  defaults({ spec: { agent, accountEnv = {} } }): Env {
    const hasAccountKey = Object.keys(accountEnv).some((name) => /_API_KEY$/.test(name));
    return {
      OPENCODE_PERMISSION: JSON.stringify(opencodePermissions[agent.permissions]),
      // It retries a spent quota for as long as the provider asks, and says so only in its log.
      OPENCODE_PRINT_LOGS: "1",
      OPENCODE_LOG_LEVEL: "ERROR",
      // The logins that it has saved would outrank the account's key.
      ...(hasAccountKey && { OPENCODE_AUTH_CONTENT: "{}" }),
    };
  },
  loggedError:
    /^timestamp=\S+ level=ERROR \S+ message="stream error" .*? small=false .*? error\.error="(.*)/,
};

export const profiles: Readonly<Record<AcpAgentName, Profile>> = { gemini, opencode };

export function profileOf({ command }: Agent): Profile | undefined {
  const name = acpAgentOf(command);
  return name && profiles[name];
}

/** What messages call the agent, at the start of a sentence. */
export function nameOf({ command }: Agent): string {
  const name = acpAgentOf(command);
  return name ? acpAgents[name].title : "The agent";
}
