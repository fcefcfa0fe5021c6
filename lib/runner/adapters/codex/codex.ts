import { dirname } from "node:path";
import { environmentKinds } from "../../../model/environment-kinds.js";
import { isWithin } from "../../machine/files.js";
import {
  type Adapter,
  type AdapterContext,
  type AttachContext,
  type Interactive,
  type Invocation,
  type Login,
  proxyVariables,
} from "../adapter.js";
import { anyOf } from "../errors/patterns.js";
import { CliInvocation } from "../json-cli/invocation.js";
import { CodexReader } from "./reader.js";
import { readSavedTokens } from "./rollout.js";

const openAiLogin: Login = {
  credentials: /^(OPENAI_(API_KEY|ORGANIZATION|PROJECT)|CODEX_(API_KEY|ACCESS_TOKEN))$/,
  folder: "CODEX_HOME",
  // `codex exec` prefers a saved login to OPENAI_API_KEY, but not to CODEX_API_KEY.
  enforce: ({ OPENAI_API_KEY, CODEX_ACCESS_TOKEN, CODEX_HOME }): Record<string, string> =>
    OPENAI_API_KEY && !CODEX_ACCESS_TOKEN && !CODEX_HOME ? { CODEX_API_KEY: OPENAI_API_KEY } : {},
};

export const codexAdapter: Adapter = {
  variables: () => [
    proxyVariables,
    /^OPENAI_(API_KEY|BASE_URL|ORGANIZATION|PROJECT)$/,
    /^CODEX_(API_KEY|CA_CERTIFICATE)$/,
  ],
  homeVariables: ["CODEX_HOME"],
  logins: [openAiLogin],
  output: "json",
  installCommand: () => "npm install -g @openai/codex",
  invoke,
  attach,
  async readTotals(sessionId, _, { env }) {
    const tokens = readSavedTokens(env, sessionId);
    return tokens > 0 ? { costUsd: 0, tokens } : undefined;
  },
};

const settings = [
  // A login shell resets PATH, and `wakelock` is on it.
  "allow_login_shell=false",
  // Some versions keep variables with TOKEN in their name from commands.
  "shell_environment_policy.ignore_default_excludes=true",
];

const editSettings = [
  'approval_policy="never"',
  // `wakelock` calls the API, and Codex cannot allow one host alone.
  "sandbox_workspace_write.network_access=true",
];

function configure(lines: readonly string[]): string[] {
  return lines.flatMap((line) => ["-c", line]);
}

/**
 * A session remembers each `--add-dir`. If one under /tmp has gone by the time that the session is
 * resumed, Codex's sandbox does not start. So folders that end with the run go in a setting, unless
 * the agent's `args` would replace that setting.
 */
function folderArguments({ spec, writablePaths, resultFile }: AttachContext): string[] {
  const setting = "sandbox_workspace_write.writable_roots";
  const isTaken = spec.agent.args.some((argument) => argument.includes(setting));
  const ephemeral = writablePaths.filter((path) => !isTaken && isWithin(dirname(resultFile), path));
  return [
    ...configure(ephemeral.length > 0 ? [`${setting}=${JSON.stringify(ephemeral)}`] : []),
    ...writablePaths.flatMap((path) => (ephemeral.includes(path) ? [] : ["--add-dir", path])),
  ];
}

function permissionArguments(context: AttachContext): string[] {
  const { agent, environment } = context.spec;
  // Codex refuses a second choice of sandbox.
  const choosesOwn = agent.args.some((argument) =>
    /^(?:-s$|--sandbox\b|--dangerously-bypass-approvals|--approve-for-me)/.test(argument),
  );
  if (agent.permissions === "full") {
    return choosesOwn ? [] : ["--dangerously-bypass-approvals-and-sandbox"];
  }
  const { replacesCliSandbox } = environmentKinds[environment.kind];
  const sandbox = replacesCliSandbox ? "danger-full-access" : "workspace-write";
  return [
    ...(choosesOwn ? [] : ["--sandbox", sandbox]),
    ...configure(editSettings),
    ...folderArguments(context),
  ];
}

/** Options that an agent's `args` may have, and that `codex resume` refuses. */
const execOnly = /^--(skip-git-repo-check|trust|ephemeral|ignore-(user-config|rules))$/;

function attach(context: AttachContext, sessionId: string): Interactive {
  const { command = ["codex"], model, args } = context.spec.agent;
  const argv = [
    ...[...command, "resume", sessionId],
    // A shared daemon would run the session's commands, and go on after the takeover.
    "--no-daemon",
    ...configure(settings),
    ...permissionArguments(context),
    ...(model ? ["--model", model] : []),
    ...args.filter((argument) => !execOnly.test(argument)),
  ];
  return { argv, env: {} };
}

function invoke(context: AdapterContext): Invocation {
  const { agent, session } = context.spec;
  return new CliInvocation(context, {
    name: "Codex",
    argv: [
      ...(agent.command ?? ["codex"]),
      ...["exec", "--json", "--skip-git-repo-check"],
      ...configure(settings),
      ...permissionArguments(context),
      ...(agent.model ? ["--model", agent.model] : []),
      ...agent.args,
      ...(session ? ["resume", session.id] : []),
      "-",
    ],
    createReader: (state, transcript) => new CodexReader(context, state, transcript),
    dropsSeconds: true,
    unusableSession: anyOf(
      /no rollout found|thread\/resume failed/,
      /(?:session|thread|conversation|rollout) .{0,60}(?:not found|does not exist)/,
      /(?:unknown|invalid|no saved|no such) (?:session|thread|conversation)/,
      /no (?:session|thread|conversation) found|ran out of room/,
    ),
    denialAdvice:
      "With `permissions: edit`, Codex's own sandbox must be able to start, and allows writes " +
      "only in the workspace. Where something else confines the agent, set `permissions: full`.",
    advice: [
      [/missing environment variable/i, "Bind it in the agent's `env`."],
      [/unexpected argument/, "Check the agent's `args`, and update Codex."],
    ],
  });
}
