/** Agents that do a bit of everything, and a provider that sometimes refuses them. */

import type { Client } from "../../../lib/client/client.js";
import { secondMs } from "../../../lib/model/duration.js";
import type { Ending, RunnerTaskSpec, RunResult, RunSpec } from "../../../lib/model/protocol.js";
import type { TaskOutcome } from "../../../lib/runner/ports.js";
import { signature } from "../checks/leases.js";
import type { AgentCall, AgentScript, Cast, Script } from "../world/cast.js";
import type { World } from "../world/world.js";
import { attempt } from "./attempt.js";
import { commitWork, inspectWork } from "./commits.js";
import { agents, models } from "./config.js";

const mishaps: Ending[] = [
  { outcome: "transient", message: "Overloaded." },
  { outcome: "turn_limit" },
  { outcome: "failed", code: "process_failed", message: "Exit 1." },
  { outcome: "failed", code: "process_failed", message: "Error 451.", signature: "Error N." },
];

export class Improvisers implements Cast {
  /** From now on agents only succeed, so that the work comes to an end. */
  isWindingDown = false;
  private readonly refusals = new Map<string, { until: number; ending: Ending; model?: string }>();
  private comments = 0;
  private readonly mishapRate: number;

  constructor(private readonly world: World) {
    this.mishapRate = world.stage.random.pick([0.1, 0.1, 0.1, 0.5]);
  }

  /** The provider refuses an account, or one of its models, for a while. What it says of the reset may be false. */
  throttle(account: string): void {
    const { random, time } = this.world.stage;
    const until = time.now + random.between(5, 30) * secondMs;
    const resetAt = random.pick([until, until, until, until - 4 * secondMs, null]);
    const model = random.maybe(0.3, random.pick([...models, "default"]));
    const ending: Ending =
      !model && random.chance(0.3)
        ? random.pick([{ outcome: "auth", message: "Not logged in." }, mishaps.at(-1)!])
        : { outcome: "quota", resetAt, message: "Usage limit reached.", modelOnly: Boolean(model) };
    this.refusals.set(account, { until, ending, model });
  }

  agent(spec: RunSpec, canInspect: boolean): AgentScript {
    const { world, isWindingDown } = this;
    const { stage } = world;
    const { random } = stage;
    commitWork(world, spec, isWindingDown);
    const result = (): RunResult => {
      const own = this.resultOf(spec);
      const hasSucceeded = own.ending.outcome === "succeeded";
      return canInspect ? { ...own, ...inspectWork(world, spec, hasSucceeded) } : own;
    };
    const body = "Mend it.";
    const verdict = isWindingDown || random.chance(0.6) ? "approve" : "request_changes";
    const review = (client: Client) =>
      attempt(stage, client.createReview(spec.issue!.id, { verdict, body }));
    const verdicts = spec.role === "reviewer" ? [{ atMs: 0, act: review }] : [];
    if (isWindingDown) return { forMs: 100, calls: verdicts, result };
    const forMs = random.between(
      20,
      random.pick(spec.mustCommit ? [300, 300, 3_000, 8_000] : [300, 3_000, 8_000, 30_000]),
    );
    const call = (): AgentCall => ({
      atMs: random.between(0, forMs + 500),
      evenIfDead: random.chance(0.5),
      act: (client) => attempt(this.world.stage, this.act(client, spec)),
    });
    return {
      forMs,
      findsFolderLocked: random.chance(0.05),
      progress: random.maybe(0.5, { usage: { costUsd: 0.125, tokens: 250 } }),
      isSilent: random.chance(0.3),
      stopsInMs: random.between(0, 3_000),
      calls: [...verdicts, ...Array.from({ length: random.pick([0, 0, 1, 2]) }, call)],
      result,
    };
  }

  errand(spec: RunnerTaskSpec): Script<TaskOutcome> {
    const { random } = this.world.stage;
    const result = () => {
      if (spec.kind === "quota_hook" && random.chance(0.6)) this.refusals.delete(spec.account);
      return { ok: this.isWindingDown || random.chance(0.8) };
    };
    return { forMs: random.between(50, 6_000), result };
  }

  private resultOf(spec: RunSpec): RunResult {
    const { random, time } = this.world.stage;
    const refusal = this.refusals.get(spec.agent.account ?? "");
    let ending: Ending = { outcome: "succeeded" };
    if (!this.isWindingDown) {
      const applies = [undefined, spec.agent.model ?? "default"].includes(refusal?.model);
      if (refusal && applies && refusal.until > time.now) ending = refusal.ending;
      else if (random.chance(this.mishapRate)) ending = random.pick(mishaps);
    }
    const mention = !this.isWindingDown && random.chance(0.15) ? ` @${random.pick(agents)}` : "";
    return {
      ending,
      summary: `Done.${mention}`,
      usage: { costUsd: 0.25, tokens: 500 },
      session: { id: spec.runId, adapter: "claude", cwd: spec.workspace.path, totals: {} },
      worktreeMade: spec.workspace.kind === "worktree",
    };
  }

  private act(client: Client, { runId, issue }: RunSpec): Promise<unknown> {
    const { random } = this.world.stage;
    const assignee = random.pick(agents);
    const title = `${signature}${runId}`;
    const body = `Agent's comment ${++this.comments}`;
    if (!issue) return client.createIssue({ title: "Found", assignee });
    return random.pick([
      () => client.createComment(issue.id, { body }),
      () => client.createComment(issue.id, { body: `${body} @${assignee}` }),
      () => client.createIssue({ title: "Part", parent: issue.id, assignee }),
      () => client.updateIssue(issue.id, { title, assignee }),
      () => client.updateIssue(issue.id, { title, status: random.pick(["done", "blocked"]) }),
    ])();
  }
}
