import { dirname } from "node:path";
import { environmentKinds } from "../../../model/environment-kinds.js";
import type { RunSpec } from "../../../model/protocol.js";
import {
  type Adapter,
  type AdapterContext,
  type AttachContext,
  type Interactive,
  type Invocation,
  proxyVariables,
} from "../adapter.js";
import { editCommands } from "../edit-commands.js";
import { anyOf } from "../errors/patterns.js";
import { CliInvocation } from "../json-cli/invocation.js";
import {
  cloudLogins,
  cloudVariablesOf,
  describeIdentityGaps,
  describeWithheldKeys,
} from "./cloud-identity.js";
import { anthropicLogin, loginArguments } from "./login.js";
import { readSavedTotals } from "./meter.js";
import { ClaudeReader } from "./reader.js";

export const claudeAdapter: Adapter = {
  variables: (agent, runnerEnv) => [
    proxyVariables,
    /^ANTHROPIC_\w+$/,
    /^CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY)|MAX_OUTPUT_TOKENS)$/,
    /^(CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC|DISABLE_(TELEMETRY|AUTOUPDATER|ERROR_REPORTING))$/,
    /^(AWS_BEARER_TOKEN_BEDROCK|AWS_REGION|CLOUD_ML_REGION)$/,
    ...cloudVariablesOf(agent, runnerEnv),
  ],
  homeVariables: ["CLAUDE_CONFIG_DIR"],
  logins: [anthropicLogin, ...cloudLogins],
  output: "json",
  installCommand: () => "npm install -g @anthropic-ai/claude-code",
  configLines,
  diagnose: describeWithheldKeys,
  describeLoginGaps: describeIdentityGaps,
  invoke,
  attach,
  readTotals: async (sessionId, _, { env }) => readSavedTotals(env, sessionId),
};

/** The first would leave the run's folder. The others schedule work for after the run has ended. */
const unfitTools = ["EnterWorktree", "CronCreate", "ScheduleWakeup"];

/** Claude refuses a budget of zero. */
const leastBudgetUsd = 0.0001;

function permissionArguments({ spec }: AttachContext): string[] {
  if (spec.agent.permissions === "full") return ["--dangerously-skip-permissions"];
  return [
    ...["--permission-mode", "acceptEdits"],
    ...["--allowedTools", editCommands.map((command) => `Bash(${command}:*)`).join(",")],
  ];
}

function option(name: string, value: string | number | undefined): string[] {
  return value === undefined ? [] : [name, String(value)];
}

function budgetUsd({ remainingBudget: { costUsd } }: RunSpec): number | undefined {
  return costUsd === null ? undefined : Math.max(leastBudgetUsd, Number(costUsd.toFixed(6)));
}

/** What a run and a person's session both start with. */
function commonStart(context: AttachContext): Interactive {
  const { agent, environment } = context.spec;
  // As root, Claude skips its checks only where it is told that something else confines it.
  const { containsRoot } = environmentKinds[environment.kind];
  return {
    argv: [
      ...(agent.command ?? ["claude"]),
      ...permissionArguments(context),
      ...["--disallowedTools", unfitTools.join(",")],
    ],
    env: containsRoot && agent.permissions === "full" ? { IS_SANDBOX: "1" } : {},
  };
}

function attach(context: AttachContext, sessionId: string): Interactive {
  const { argv, env } = commonStart(context);
  const { model, args } = context.spec.agent;
  return {
    argv: [
      ...argv,
      ...loginArguments(context),
      ...option("--model", model),
      "--resume",
      sessionId,
      ...args,
    ],
    // Otherwise the session could be handed to a daemon, and write on after the takeover.
    env: { ...env, CLAUDE_CODE_DISABLE_AGENT_VIEW: "1" },
  };
}

function invoke(context: AdapterContext): Invocation {
  const { spec } = context;
  const { agent } = spec;
  const { argv, env } = commonStart(context);
  return new CliInvocation(context, {
    name: "Claude Code",
    argv: [
      ...argv,
      // This folder has the context file.
      ...(agent.permissions === "full" ? [] : ["--add-dir", dirname(context.resultFile)]),
      ...["-p", "--output-format", "stream-json", "--verbose"],
      ...loginArguments(context),
      ...option("--model", agent.model),
      ...option("--max-turns", agent.maxTurns),
      ...option("--max-budget-usd", budgetUsd(spec)),
      ...option("--resume", spec.session?.id),
      ...agent.args,
    ],
    env: {
      // By default Claude stops its subagents 10 minutes after a turn, and still reports success.
      CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS: context.env.CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS ?? "0",
      ...env,
    },
    createReader: (state, transcript) => new ClaudeReader(context, state, transcript),
    dropsSeconds: false,
    unusableSession: anyOf(
      /no conversation found|resume_target_|--resume requires a valid/,
      /session .{0,60}(?:not found|does not exist)|(?:unknown|invalid) session/,
      /different directory|--allow-account-switch|prompt is too long/,
    ),
    denialAdvice:
      'Allow what the agent needs with `args`, such as [--allowedTools, "Bash(npm test:*)"], ' +
      "or set `permissions: full`.",
    advice: [
      [
        /cannot be used with root/,
        "Claude Code refuses `permissions: full` as root. Start the runner as another user, " +
          "use a `sandbox` environment, or set `permissions: edit`.",
      ],
      [/unknown option/, "Check the agent's `args`, and update Claude Code."],
    ],
  });
}

function configLines(testCommand: string | undefined): string[] {
  const args = `args: [--allowedTools, "Bash(${testCommand ?? "npm test"}:*)"]`;
  return testCommand
    ? ["# Lets Claude run the tests, and so any code that it writes (docs/agents.md):", args]
    : [
        "# Under `edit`, Claude cannot run tests or builds until you allow them (docs/agents.md):",
        `# ${args}`,
      ];
}
