/** People and producers, who do at random all that the API lets them. */

import type { Client } from "../../../lib/client/client.js";
import { Concurrency, type ConfigInput } from "../../../lib/model/config.js";
import { secondMs } from "../../../lib/model/duration.js";
import { Priority } from "../../../lib/model/fields.js";
import { IssueStatus } from "../../../lib/model/issue.js";
import type { Issue } from "../../../lib/model/stored/issue.js";
import { isOpen } from "../checks/ledger.js";
import { mainBranch } from "../world/repository.js";
import type { World } from "../world/world.js";
import type { Improvisers } from "./agents.js";
import { attempt } from "./attempt.js";
import { accounts, agents, drawConfig, models, projects, withoutBudgets } from "./config.js";

interface Move {
  readonly name: string;
  readonly weight: number;
  /** `issue` is a random issue, for the actions that need one. */
  make(issue: Issue): Promise<unknown> | undefined;
}

export class Operator {
  /** The notes of the wakes that were accepted. */
  readonly notes: string[] = [];
  private readonly moves: Move[];
  /** A seed keeps to a few projects, so that its runs meet. */
  private readonly projects: (string | null)[];
  private texts = 0;

  constructor(
    private readonly world: World,
    private readonly client: Client,
    private readonly cast: Improvisers,
    private config: ConfigInput,
    private readonly hasStages: boolean,
  ) {
    const { random } = world.stage;
    this.projects = hasStages
      ? ["tree"]
      : [0, 1].map(() => random.pick(["app", "tree", ...projects, null]));
    // Each seed leaves some actions out, so that the rest collide more often.
    this.moves = this.allMoves().filter((_, index) => index === 0 || random.chance(0.6));
  }

  createIssue(parent?: Issue): Promise<boolean> {
    return attempt(this.world.stage, this.newIssue(parent));
  }

  cancelRun(id: string): Promise<boolean> {
    this.world.ledger.cancelled.add(id);
    return attempt(this.world.stage, this.client.cancelRun(id));
  }

  async makeMove(): Promise<void> {
    const { stage, ledger } = this.world;
    const issue = stage.random.pick(ledger.all("issue"));
    if (!issue) return void (await this.createIssue());
    const { name, make } = stage.random.weighted(this.moves);
    stage.reach(`move: ${name}`);
    stage.note(`> ${name} (${issue.identifier})`);
    await attempt(stage, make(issue));
  }

  /** Lifts whatever would keep work waiting for good. */
  async clearTheWay(): Promise<void> {
    const { stage, ledger } = this.world;
    const { client } = this;
    const calls: Promise<unknown>[] = [];
    for (const scope of ledger.get("installation", "current")?.paused ?? []) {
      const [kind = "", name] = scope.split(":");
      calls.push(client.resume(name ? { [kind]: name } : {}));
    }
    const issues = ledger.all("issue");
    for (const issue of issues) {
      if (issue.hold) calls.push(client.releaseIssue(issue.id));
      const isBlocker = issues.some(({ blockedBy }) => blockedBy.includes(issue.id));
      const holdsUpMerge = ledger.get("issue", issue.parentId)?.delivery?.request;
      if (isOpen(issue) && (isBlocker || holdsUpMerge)) {
        calls.push(client.updateIssue(issue.id, { status: "done" }));
      }
    }
    if (JSON.stringify(ledger.config).includes('"budget"')) {
      calls.push(client.applyConfig({ config: withoutBudgets(this.config) }));
    }
    // Minutes of idle syncs would cost more than the rest of the seed.
    for (const { id, state, dueAt } of ledger.all("gate")) {
      const isFarOff = state === "closed" && dueAt! > stage.time.now + 30 * secondMs;
      if (isFarOff) calls.push(client.reopenAccount(id.split(":")[0]!));
    }
    await Promise.all(calls.map((call) => attempt(stage, call)));
  }

  private allMoves(): Move[] {
    const { client, world } = this;
    const { ledger, stage } = world;
    const { random } = stage;
    const other = () => random.pick(ledger.all("issue")).id;
    const agent = () => random.pick(agents);
    const comment = ({ id }: Issue, more: string, interrupt = false) =>
      client.createComment(id, { body: `Comment ${++this.texts} ${more}`, interrupt });
    const update = (change: () => Parameters<Client["updateIssue"]>[1]) => (issue: Issue) =>
      client.updateIssue(issue.id, change());
    const account = () => random.pick(accounts);
    const move = (name: string, weight: number, make: Move["make"]) => ({ name, weight, make });
    return [
      move("create", 3, () => this.newIssue()),
      move("create a child", 2, (issue) => this.newIssue(issue)),
      move("comment", 3, (issue) => comment(issue, "")),
      move("mention", 3, (issue) => comment(issue, `@${agent()} @${agent()}`)),
      move("interrupt", 2, (issue) => comment(issue, "", true)),
      move(
        "reassign",
        2,
        update(() => ({ assignee: random.pick([...agents, null]) })),
      ),
      move(
        "set the status",
        2,
        update(() => ({ status: random.pick(IssueStatus.options) })),
      ),
      move(
        "close",
        2,
        update(() => ({ status: "done" })),
      ),
      move(
        "set the priority",
        2,
        update(() => ({ priority: random.pick(Priority.options) })),
      ),
      move(
        "set blockers",
        1,
        update(() => ({ blockedBy: random.pick([[], [other()]]) })),
      ),
      move(
        "set the parent",
        1,
        update(() => ({ parent: random.pick([null, other()]) })),
      ),
      move(
        "move to a project",
        1,
        update(() => ({ project: random.pick(this.projects) })),
      ),
      move(
        "set the model",
        1,
        update(() => ({ model: random.pick([...models, null]) })),
      ),
      move("retry", 1, ({ id }) => client.retryIssue(id)),
      move("hold", 2, ({ id }) =>
        this.forAWhile(client.holdIssue(id), () => client.releaseIssue(id)),
      ),
      move("pause", 2, () => {
        const scope = random.pick([{}, { agent: agent() }, { project: random.pick(projects) }]);
        return this.forAWhile(client.pause(scope), () => client.resume(scope));
      }),
      move("cancel", 2, () => this.cancel()),
      move("wake", 2, ({ id }) => this.wake(id, false)),
      move("wake unscoped", 2, () => this.wake(null, false)),
      move("produce a wake", 2, ({ identifier }) =>
        this.wake(random.pick([identifier, null]), true),
      ),
      move("throttle", 3, () => void this.cast.throttle(account())),
      move("reopen", 1, () => client.reopenAccount(account())),
      move("change the config", 1, () => this.changeConfig()),
      move("prune", 1, ({ workspaceId }) => client.pruneWorkspace(workspaceId ?? "none")),
      ...(this.hasStages ? this.movesOnChanges() : []),
      move("ask why", 0.5, ({ id }) => Promise.all([client.explainIssue(id), client.getStatus()])),
    ];
  }

  private movesOnChanges(): Move[] {
    const { client, world } = this;
    const { repository, merges, stage } = world;
    const { random } = stage;
    const requestMerge = ({ id, change }: Issue) => {
      const request = { head: random.maybe(0.9, change?.head), auto: random.chance(0.3) };
      merges.requests.push({ issueId: id, ...request });
      return client.mergeIssue(id, request);
    };
    const review = ({ id, change }: Issue) => {
      const verdict = random.pick(["approve", "approve", "request_changes"]);
      return client.createReview(id, { verdict, body: "Seen.", head: change?.head });
    };
    const byHand = (act: (issue: Issue) => void) => (issue: Issue) => void act(issue);
    return [
      { name: "merge", weight: 6, make: requestMerge },
      { name: "review", weight: 4, make: review },
      {
        name: "commit on main",
        weight: 3,
        make: byHand(() => repository.commitOn(mainBranch, { file: random.maybe(0.5, "a.ts") })),
      },
      {
        name: "commit on a branch",
        weight: 2,
        make: byHand(({ change }) => change && repository.commitOn(change.branch, {})),
      },
      {
        name: "merge by hand",
        weight: 1,
        make: byHand(({ change }) =>
          repository.commitOn(mainBranch, { mends: true }, change?.head),
        ),
      },
    ];
  }

  private newIssue(parent?: Issue): Promise<unknown> {
    const { stage, ledger } = this.world;
    const { random } = stage;
    const blocker = random.maybe(0.12, random.pick(ledger.all("issue")));
    return this.client.createIssue({
      title: "Work",
      assignee: random.pick(agents),
      priority: random.pick(Priority.options),
      blockedBy: blocker && [blocker.id],
      ...(parent ? { parent: parent.id } : { project: random.pick(this.projects) }),
      executionWorkspaceSettings: random.maybe(0.2, {
        mode: random.maybe(0.3, random.pick(["isolated_workspace", "shared_workspace"])),
        sharedWorkspaceConcurrency: random.pick(Concurrency.options),
      }),
    });
  }

  private async forAWhile(call: Promise<unknown>, undo: () => Promise<unknown>): Promise<void> {
    const { time, random } = this.world.stage;
    await call;
    await time.sleep(random.between(0, random.pick([100, 15_000])));
    await undo();
  }

  private cancel(): Promise<unknown> | undefined {
    const { ledger, stage } = this.world;
    const id = stage.random.pick([...ledger.live.keys(), ...ledger.waiting.keys()]);
    return id === undefined ? undefined : this.cancelRun(id);
  }

  private async wake(issue: string | null, byProducer: boolean): Promise<void> {
    const { stage, ledger, queue } = this.world;
    const { random } = stage;
    const note = `Note ${++this.texts}`;
    const assignee = ledger.get("issue", issue)?.assignee;
    const agent = assignee ?? random.pick([...agents, ...agents, "nobody"]);
    const request = { agent, issue, note, idempotencyKey: random.maybe(0.3, note) };
    const copies = request.idempotencyKey ? [request, request] : [request];
    if (byProducer) for (const copy of copies) queue.produce(copy);
    else await Promise.all(copies.map((copy) => this.client.createWake(copy)));
    this.notes.push(note);
  }

  private changeConfig(): Promise<unknown> {
    const { random, time } = this.world.stage;
    this.config = drawConfig(
      random,
      Object.keys(this.config.environments ?? {}),
      time.now,
      this.hasStages,
    );
    return this.client.applyConfig({ config: this.config });
  }
}
