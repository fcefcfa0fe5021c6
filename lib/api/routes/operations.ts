import {
  accountListOf,
  defaultConcurrencyOf,
  defaultModeOf,
  environmentOf,
  isConfined,
  strategyOf,
} from "../../model/config.js";
import type { endpoints } from "../../model/endpoints.js";
import { lookUp } from "../../model/fields.js";
import { QueueName } from "../../model/messages.js";
import { hiddenCredentials, redactUrl, redactUrlsIn } from "../../model/redact-url.js";
import { reopenAccount, requireAccount } from "../../plane/accounts/gates.js";
import { firstThatFit } from "../../plane/replies/size.js";
import { iso, tokenView, workspaceView } from "../../plane/replies/views.js";
import { loadAccountView, readAccounts } from "../../plane/reports/accounts.js";
import { readEdits, readPolicy, readRevisions } from "../../plane/reports/policy.js";
import { readStatus } from "../../plane/reports/status.js";
import { applyConfig } from "../../plane/requests/apply-config.js";
import { editPolicy } from "../../plane/requests/edit-policy.js";
import { setPaused } from "../../plane/requests/pause.js";
import { createToken, revokeToken } from "../../plane/requests/tokens.js";
import { pruneWorktree } from "../../plane/runners/worktrees.js";
import { loadReplaceable, readCurrent } from "../../plane/store/installation.js";
import { kinds } from "../../plane/store/kinds.js";
import { lists } from "../../plane/store/lists.js";
import { readList, type Unreadable, withUnreadable } from "../../plane/store/read.js";
import { step } from "../../plane/store/step.js";
import { scopeOf } from "../../rules/budgets.js";
import { sharingEffect } from "../../rules/policy/effects.js";
import { shownSettingsOf } from "../../rules/policy/settings.js";
import { whyNoIsolation } from "../../rules/workspace-binding.js";
import { onePage, type Routes } from "../route.js";

/** How many dead letters one call handles for each queue. A call has 30 s. */
const maxDeadLetters = { listed: 100, redriven: 500 };
const maxBodyShown = 10_000;

export const operationRoutes = {
  getStatus: ({ plane, input }) => readStatus(plane, input),

  async listAgents({ plane }) {
    const { config, paused } = await readCurrent(plane);
    const views = Object.entries(config.agents).map(([id, agent]) => ({
      id,
      adapter: agent.adapter,
      environment: environmentOf(config, agent),
      confined: isConfined(
        lookUp(config.environments, environmentOf(config, agent))?.kind ?? "local",
      ),
      account: accountListOf(config, id)[0] ?? "",
      accounts: accountListOf(config, id),
      model: agent.model ?? null,
      maxConcurrentRuns: agent.maxConcurrentRuns,
      paused: paused.includes(scopeOf.agent(id)),
    }));
    return onePage(views);
  },

  async listProjects({ plane }) {
    const { config, paused } = await readCurrent(plane);
    const views = Object.entries(config.projects).map(([id, project]) => ({
      id,
      cwd: project.workspace?.cwd ?? null,
      // A URL can hold a credential, and viewers may read this.
      repoUrl: project.workspace?.repoUrl ? redactUrl(project.workspace.repoUrl) : null,
      trust: project.trust,
      defaultMode: defaultModeOf(config, project),
      sharedWorkspaceConcurrency: defaultConcurrencyOf(project),
      canIsolate: whyNoIsolation(config, id) === undefined,
      baseRef: strategyOf(project).baseRef ?? null,
      branchTemplate: strategyOf(project).branchTemplate,
      services: Object.entries(project.services).map(([name, { command }]) => ({
        name,
        command: redactUrlsIn(command, hiddenCredentials),
      })),
      settings: shownSettingsOf(config, id),
      sharingEffect: sharingEffect({ config, name: id, project }, defaultConcurrencyOf(project)),
      paused: paused.includes(scopeOf.project(id)),
    }));
    return onePage(views);
  },

  getPolicy: ({ plane, id }) => readPolicy(plane, id),
  updatePolicy: ({ plane, id, input, caller }) => editPolicy(plane, id, input, caller.author.name),

  pause: ({ plane, input }) => setPaused(plane, input, true),
  resume: ({ plane, input }) => setPaused(plane, input, false),

  async listAccounts({ plane }) {
    const unreadable: Unreadable = new Set();
    const accounts = await readAccounts(plane, (await readCurrent(plane)).config, unreadable);
    return withUnreadable(onePage(accounts), unreadable);
  },
  getAccount: async ({ tx, id }) => loadAccountView(tx, await requireAccount(tx, id)),
  reopenAccount: ({ plane, id }) =>
    step(plane, async (tx) => {
      const account = await requireAccount(tx, id);
      const changed = await reopenAccount(tx, account, "operator");
      return { ...(await loadAccountView(tx, account)), changed };
    }),

  async listWorkspaces({ plane, input }) {
    const page = await readList(plane.table, kinds.worktree, lists.worktrees, input);
    return { ...page, items: page.items.map(workspaceView) };
  },
  async pruneWorkspace({ plane, id }) {
    const worktree = await pruneWorktree(plane, id);
    const changed = !["removing", "removed"].includes(worktree.state);
    return { ...workspaceView(worktree), changed };
  },

  async listDeadLetters({ plane }) {
    const queues = QueueName.options.map(async (queue) => {
      const letters = await plane.queue.deadLetters(queue, maxDeadLetters.listed);
      return letters.map(({ id, body, reason, sentAt }) => ({
        queue,
        id,
        body: body.slice(0, maxBodyShown),
        reason,
        sentAt: iso(sentAt),
      }));
    });
    return onePage(firstThatFit((await Promise.all(queues)).flat()));
  },

  async redriveDeadLetters({ plane, input }) {
    const queues = input.queue ? [input.queue] : QueueName.options;
    const counts = await Promise.all(
      queues.map((queue) => plane.queue.redrive(queue, maxDeadLetters.redriven)),
    );
    return { moved: counts.reduce((sum, count) => sum + count, 0) };
  },

  async getConfig({ plane, tx }) {
    const { revision, config, unknownKeys, problem } = await loadReplaceable(tx);
    const ignored = unknownKeys.length > 0 ? [...unknownKeys] : undefined;
    const edits = problem ? [] : await readEdits(plane, revision);
    return { revision, config, problem, unknownKeys: ignored, ...(edits.length > 0 && { edits }) };
  },
  listRevisions: ({ plane, input }) => readRevisions(plane, input),
  async applyConfig({ plane, input, url, caller }) {
    const context = { url: new URL(url).origin, author: caller.author.name };
    const reply = await applyConfig(plane, input, context);
    await plane.onConfigApplied?.();
    return reply;
  },

  createToken: ({ plane, input }) => createToken(plane, input),
  async listTokens({ plane, input }) {
    const page = await readList(plane.table, kinds.token, lists.tokens, input);
    return { ...page, items: page.items.map(tokenView) };
  },
  revokeToken: ({ plane, id }) => revokeToken(plane, id),
  getCaller: async ({ caller }) => ({ name: caller.author.name, role: caller.role }),
} satisfies Partial<Routes<typeof endpoints>>;
