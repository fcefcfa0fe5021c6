/** What is particular to each known agent. An agent without a profile gets the protocol alone. */
import * as z from "zod";
import { type AcpAgentName, acpAgentOf, acpAgents } from "../../../model/acp-agents.js";
import type { Agent } from "../../../model/config.js";
import type { Env } from "../../machine/programs.js";
import type { AttachContext, Login } from "../adapter.js";

export interface Profile {
  readonly packageName: string;
  /** The runner's variables that the agent inherits. */
  readonly variables: readonly RegExp[];
  readonly homeVariables: readonly string[];
  readonly login: Login;
  /** Variables that select the login. The agent gets them unless the run has its own values. */
  loginDefaults(context: AttachContext): Env;
  /** More such variables, for a run that nobody attends. */
  runDefaults?(context: AttachContext): Env;
  /** The option of its own interface that takes a session's id. */
  readonly resumeOption: string;
  /** How to ask for a session's cost, if the cost that it reports counts on from that. */
  readonly savedCost?: { args(sessionId: string): string[]; readonly schema: z.ZodType<number> };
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
  loginDefaults({ spec, env, hasUserHome }): Env {
    const isBound = "GEMINI_API_KEY" in { ...spec.agent.env, ...spec.accountEnv };
    const usesKey = env.GEMINI_API_KEY && (isBound || !hasUserHome);
    return usesKey ? { GEMINI_CLI_AUTH_OVERRIDE: "gemini-api-key" } : {};
  },
  resumeOption: "--resume",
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
  // The logins that it has saved would outrank the account's key.
  loginDefaults({ spec: { accountEnv = {} } }): Env {
    const hasAccountKey = Object.keys(accountEnv).some((name) => /_API_KEY$/.test(name));
    return hasAccountKey ? { OPENCODE_AUTH_CONTENT: "{}" } : {};
  },
  runDefaults: ({ spec: { agent } }) => ({
    OPENCODE_PERMISSION: JSON.stringify(opencodePermissions[agent.permissions]),
    // It retries a spent quota for as long as the provider asks, and says so only in its log.
    OPENCODE_PRINT_LOGS: "1",
    OPENCODE_LOG_LEVEL: "ERROR",
  }),
  resumeOption: "--session",
  savedCost: {
    args: (sessionId) => ["export", sessionId],
    schema: z
      .object({ messages: z.array(z.object({ info: z.object({ cost: z.number().catch(0) }) })) })
      .transform(({ messages }) => messages.reduce((sum, { info }) => sum + info.cost, 0)),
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
