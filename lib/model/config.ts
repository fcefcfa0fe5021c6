/**
 * The config, as `wakelock.yaml` has it and as it is stored. Parsing fills in defaults and nothing
 * else, so a parsed config parses to itself. The CLI makes paths absolute before it applies one.
 */

import * as z from "zod";
import { adapterKinds } from "./adapter-kinds.js";
import { Argv, duration, Text } from "./config-fields.js";
import { environmentKinds, type KindSettings, keysOfAllKinds } from "./environment-kinds.js";
import { LongText, lookUp, Name, Priority, Title } from "./fields.js";
import { limits } from "./limits.js";

function nameIn<Name extends string>(table: Record<Name, unknown>): z.ZodEnum<{ [N in Name]: N }> {
  return z.enum(Object.keys(table) as Name[]);
}

const ShellCommand = Text.describe("A command line for /bin/sh");
const RunLimit = z.int().min(1).max(limits.concurrentRuns);
const VariableName = z.string().regex(/^[A-Za-z_]\w*$/, "must be a valid variable name");

export const WorkspaceMode = z.enum(["isolated_workspace", "shared_workspace"]);
export type WorkspaceMode = z.infer<typeof WorkspaceMode>;

export const Concurrency = z.enum(["auto", "serialize", "allow", "exclusive"]);
export type Concurrency = z.infer<typeof Concurrency>;

export const Budget = z
  .strictObject({
    monthlyUsd: z.number().min(0).optional(),
    monthlyTokens: z.int().min(0).optional(),
    monthlyRuns: z.int().min(0).optional(),
  })
  .describe("Limits for each UTC month");
export type Budget = z.infer<typeof Budget>;

export const EnvBinding = z.union(
  [z.string(), z.strictObject({ secret: Text }), z.strictObject({ fromEnv: VariableName })],
  "must be a quoted string, { secret: NAME } or { fromEnv: NAME }",
);
export type EnvBinding = z.infer<typeof EnvBinding>;

export const webhookSecretPrefix = "whsec_";
const secretAdvice =
  "must be whsec_ and 24 to 64 bytes in base64. Make one with `echo whsec_$(openssl rand -base64 32)`.";

const WebhookSecret = z
  .string(secretAdvice)
  .startsWith(webhookSecretPrefix, { error: secretAdvice, abort: true })
  .refine((secret) => {
    const key = z.base64().safeParse(secret.slice(webhookSecretPrefix.length)).data ?? "";
    return atob(key).length >= 24 && atob(key).length <= 64;
  }, secretAdvice);

/** Links are posted to chat rooms, so the URL has no part that could hold a token. */
const DashboardUrl = z
  .url({ protocol: /^https?$/ })
  .regex(/^[^@?#]*$/, "must have no user, password, query or #token. Keep only the address.");

const Settings = z.strictObject({
  lease: duration("3s", "1h").default("2m").describe("How long a silent runner keeps its runs"),
  staleAfter: duration("1s").default("1h").describe("Silence after which a holder is stale"),
  enableIsolatedWorkspaces: z.boolean().default(true),
  enableIsolatedWorkspacesByDefault: z.boolean().default(true),
  forceKubernetes: Name.optional().describe("Every run goes to this environment"),
  worktreeExecutionCutoff: z.iso
    .datetime({ offset: true, error: "must be a time such as 2026-01-31T09:00:00Z" })
    .optional()
    .describe("Issues older than this run only when a person asks"),
  worktreeRetention: duration("1s").default("7d").describe("From closing to a worktree's removal"),
  retention: duration("1d", "3650d").default("90d").describe("Of finished runs"),
  logRetention: duration("1d", "3650d").default("30d"),
  unattendedRunsPerIssue: z.int().min(1).default(10),
  unattendedRunsPerFamily: z.int().min(1).default(100),
  budget: Budget.optional(),
  webhookUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("Told of questions, changes to review, merges, notices and other events"),
  webhookSecret: WebhookSecret.optional().describe("Signs each post, as Standard Webhooks does"),
  dashboardUrl: DashboardUrl.optional().describe("Where the webhook's links lead"),
});

export const EnvironmentKind = nameIn(environmentKinds);
export type EnvironmentKind = z.infer<typeof EnvironmentKind>;

const commonKeys = {
  maxConcurrentRuns: RunLimit.default(8),
  volume: Text.max(200).optional().describe("Names a file system that machines share"),
};

/** Parses the keys of every kind, so `checkConfig` can say which kind a misplaced key is for. */
export const Environment = z.strictObject({
  kind: EnvironmentKind,
  ...commonKeys,
  ...keysOfAllKinds,
});

/** An environment that has passed `checkConfig`, and so has only the keys of its own kind. */
export type Environment<K extends EnvironmentKind = EnvironmentKind> = {
  [Each in K]: { kind: Each } & z.infer<z.ZodObject<typeof commonKeys>> & KindSettings<Each>;
}[K];

const Account = z.strictObject({
  env: z
    .record(VariableName, EnvBinding)
    .optional()
    .describe("Its credentials, which replace those that a run would inherit"),
  budget: Budget.optional(),
  quotaHook: ShellCommand.optional().describe("Runs when the gate closes; success reopens it"),
});

const AccountList = z
  .array(Name)
  .min(1, "must name an account. Remove it to use the default one.")
  .max(limits.accountsPerAgent, `must name at most ${limits.accountsPerAgent} accounts`);

const Allow = z.strictObject({
  commands: z
    .array(
      z
        .string()
        .regex(
          /^ *[\w@%+=:,./-][\w@%+=:,./ -]*$/,
          "must be a command's first words, such as npm test, with no quotes, wildcards or operators",
        ),
    )
    .optional()
    .describe("The first words of commands, such as npm test"),
  tools: z
    .array(z.enum(["read", "search", "edit", "delete", "move", "execute", "fetch", "other"]))
    .optional()
    .describe("Kinds of tool call that are allowed whatever they name"),
});

export const Agent = z.strictObject({
  adapter: nameIn(adapterKinds),
  command: Argv.min(1).optional().describe("Required for the acp and process adapters"),
  args: Argv.default([]).describe("Added to the adapter's own arguments"),
  environment: Name.default("local"),
  account: z
    .union([Name, AccountList], "must be an account's name, or a list such as [team, metered]")
    .optional()
    .describe("A run takes the first of a list that is available"),
  instructions: z
    .union([Text, z.strictObject({ text: LongText })])
    .optional()
    .describe("A file, which is read when the config is applied, or { text }"),
  model: Text.optional(),
  maxTurns: z.int().min(1).optional(),
  isolation: z.enum(["shared", "workspace", "run"]).default("shared"),
  canDelegateTo: z.array(Name).default([]).describe("Agents that its runs may assign and mention"),
  permissions: z.enum(["edit", "full"]).default("edit"),
  allow: Allow.optional().describe("What an acp agent may do besides what `edit` allows"),
  maxConcurrentRuns: RunLimit.default(4),
  timeout: duration("1s", "7d").default("4h"),
  silenceTimeout: z
    .union(
      [z.literal("off"), duration("1s", "7d")],
      "must be off, or a duration from 1s to 7d, such as 30m",
    )
    .optional()
    .describe("How long the agent may print nothing. By default 30m for acp, and otherwise off"),
  stopGrace: duration("0s", "1h").default("10s").describe("Between SIGTERM and SIGKILL"),
  heartbeat: duration("1s").optional().describe("How often to look in the agent's inbox"),
  env: z.record(VariableName, EnvBinding).default({}),
  budget: Budget.optional(),
});
export type Agent = z.infer<typeof Agent>;

export const WorkspaceStrategy = z.strictObject({
  type: z.literal("git_worktree").default("git_worktree"),
  baseRef: Text.optional().describe("By default the remote's default branch, else HEAD"),
  branchTemplate: Text.max(200).default("{{issue.identifier}}-{{slug}}"),
  worktreeParentDir: Text.optional(),
  copyFiles: z
    .array(Text.max(1_000))
    .max(100, "must have at most 100 entries. Use a folder or a glob.")
    .optional()
    .describe("Ignored files of the checkout that each worktree gets, such as .env"),
  provisionCommand: ShellCommand.optional(),
  finishCommand: ShellCommand.optional(),
  teardownCommand: ShellCommand.optional(),
  commandTimeout: duration("1s", "1d").default("15m").describe("For each of the three commands"),
});
export type WorkspaceStrategy = z.infer<typeof WorkspaceStrategy>;

export const Service = z.strictObject({
  command: ShellCommand.describe("Gets a free port in $PORT"),
  readyPath: z.string().startsWith("/").optional().describe("By default, ready once it listens"),
  readyTimeout: duration("1s", "1h").default("1m"),
});
export type Service = z.infer<typeof Service>;

export const Verify = z.strictObject({
  command: ShellCommand.describe("Runs after each successful run, and on each merge's result"),
  attempts: z.int().min(1).max(100).default(3).describe("Failures in a row that block the issue"),
  timeout: duration("1s", "1d").default("30m"),
});
export type Verify = z.infer<typeof Verify>;

const Review = z.strictObject({
  agent: Name.optional().describe("Without one, a person reviews"),
  rounds: z
    .int()
    .min(0)
    .max(100)
    .default(2)
    .describe("How often a reviewer's request for changes wakes the assignee"),
});

const Merge = z.strictObject({
  when: z.enum(["requested", "approved", "verified"]).default("requested"),
  push: z.boolean().default(false).describe("Move the remote's branch, and not the local one"),
  env: z
    .record(VariableName, EnvBinding)
    .optional()
    .describe("For the push alone, such as its credential"),
});

export const Project = z.strictObject({
  workspace: z
    .strictObject({
      cwd: Text.optional(),
      repoUrl: Text.optional().describe("Cloned by a runner that has no checkout"),
    })
    .optional(),
  executionWorkspacePolicy: z
    .strictObject({
      defaultMode: WorkspaceMode.optional(),
      sharedWorkspaceConcurrency: Concurrency.optional(),
      workspaceStrategy: WorkspaceStrategy.optional(),
    })
    .optional(),
  verify: Verify.optional(),
  review: Review.optional(),
  merge: Merge.optional(),
  trust: z.enum(["trusted", "untrusted"]).default("trusted"),
  services: z.record(Name, Service).default({}),
  budget: Budget.optional(),
  github: z
    .strictObject({
      repo: z.string().regex(/^[\w.-]+\/[\w.-]+$/, "must be owner/name"),
      label: Text.default("wakelock"),
      assignee: Name.describe("The agent that gets the labelled issues"),
      apiUrl: z.url({ protocol: /^https?$/ }).default("https://api.github.com"),
      pollEvery: duration("1s", "1d").default("1m"),
    })
    .optional(),
});
export type Project = z.infer<typeof Project>;

export const Schedule = z.strictObject({
  cron: Text.max(200).describe("Five fields, or six with seconds first"),
  timeZone: Text.max(100).default("UTC").describe("An IANA name, such as Europe/Berlin"),
  issue: z.strictObject({
    title: Title,
    description: LongText.optional(),
    project: Name.optional(),
    assignee: Name.optional(),
    priority: Priority.optional(),
  }),
});
export type Schedule = z.infer<typeof Schedule>;

/** The shape alone. `checkConfig` holds the rules that span keys. */
export const Config = z.strictObject({
  $schema: z.string().optional(),
  directory: Text.optional().describe("Where quota hooks run. By default, the config's folder"),
  settings: Settings.prefault({}),
  environments: z.record(Name, Environment).prefault({ local: { kind: "local" } }),
  accounts: z.record(Name, Account).default({}),
  agents: z.record(Name, Agent).default({}),
  projects: z.record(Name, Project).default({}),
  schedules: z.record(Name, Schedule).optional(),
});
export type Config = z.infer<typeof Config>;
export type ConfigInput = z.input<typeof Config>;

/** `pulledRevision` is about the file itself, so it is sent beside the config and never stored. */
export const ConfigFile = Config.extend({
  pulledRevision: Text.optional().describe(
    "The newest edit that `wakelock config pull` brought in",
  ),
});
export type ConfigFile = z.infer<typeof ConfigFile>;

export function configJsonSchema(): object {
  return z.toJSONSchema(ConfigFile, { io: "input" });
}

/** The environment that an agent's runs go to, after `forceKubernetes`. */
export function environmentOf(config: Config, agent: Agent): string {
  return config.settings.forceKubernetes ?? agent.environment;
}

/** How long the agent may print nothing, or undefined if there is no limit. */
export function silenceTimeoutOf({ adapter, silenceTimeout }: Agent): string | undefined {
  const limit = silenceTimeout ?? adapterKinds[adapter].silenceTimeout;
  return limit === "off" ? undefined : limit;
}

/** The agent's accounts, best first. By default there is one for each program and environment. */
export function accountListOf(config: Config, name: string): string[] {
  const agent = lookUp(config.agents, name);
  if (!agent) return [];
  const program = adapterKinds[agent.adapter].programOf?.(agent.command) ?? agent.adapter;
  return [agent.account ?? `${program}-${environmentOf(config, agent)}`].flat();
}

/** Every account, declared or implied. */
export function accountsOf(config: Config): string[] {
  const implied = Object.keys(config.agents).flatMap((agent) => accountListOf(config, agent));
  return [...new Set([...Object.keys(config.accounts), ...implied])];
}

export function isConfined(kind: EnvironmentKind): boolean {
  return environmentKinds[kind].confined;
}

/** The mode of a project's issues, unless they set their own. */
export function defaultModeOf(config: Config, project: Project | undefined): WorkspaceMode {
  const policy = project?.executionWorkspacePolicy;
  if (policy?.defaultMode) return policy.defaultMode;
  const { enableIsolatedWorkspaces, enableIsolatedWorkspacesByDefault } = config.settings;
  const byDefault = enableIsolatedWorkspaces && enableIsolatedWorkspacesByDefault;
  return byDefault && project?.workspace && !policy ? "isolated_workspace" : "shared_workspace";
}

export function defaultConcurrencyOf(project: Project | undefined): Concurrency {
  return project?.executionWorkspacePolicy?.sharedWorkspaceConcurrency ?? "auto";
}

const defaultStrategy = WorkspaceStrategy.parse({});

export function strategyOf(project: Project | undefined): WorkspaceStrategy {
  return project?.executionWorkspacePolicy?.workspaceStrategy ?? defaultStrategy;
}
