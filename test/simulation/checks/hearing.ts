/** A runner acts on what its syncs tell it, however late the replies come. */
import type { RunnerClient } from "../../../lib/client/runner-client.js";
import type { Stage } from "../world/stage.js";

const patienceInReplies = 3;

/** Watches one runner process's calls. */
export class Hearing {
  /** A runner that is leaving, or whose disk has been full, may pass over offers. */
  mayRefuseWork = false;
  /** For each order that has not been obeyed, the number of replies that gave it. */
  private readonly repeats = new Map<string, number>();

  constructor(
    private readonly stage: Stage,
    private readonly name: string,
  ) {}

  obeyed(order: "start" | "stop", claimId: string): void {
    this.repeats.set(`${order} ${claimId}`, Number.NEGATIVE_INFINITY);
  }

  /** The claim has a process now, which a stop must reach. */
  spawned(claimId: string): void {
    this.repeats.delete(`stop ${claimId}`);
  }

  watch(client: RunnerClient): RunnerClient {
    let [sent, newest] = [0, 0];
    return {
      ...client,
      sync: async (request, options) => {
        const number = ++sent;
        const reply = await client.sync(request, options);
        if (number < newest) return reply;
        newest = number;
        // A runner starts a few runs at a time, so only the first offer is sure of its turn.
        const [first] = this.mayRefuseWork ? [] : reply.offered;
        if (first) this.told("start", first.claimId);
        for (const { claimId, stop } of reply.assigned) if (stop) this.told("stop", claimId);
        return reply;
      },
      finishRun: (runId, request, options) => {
        this.obeyed("stop", request.claimId);
        return client.finishRun(runId, request, options);
      },
      startRun: (runId, request, options) => {
        this.obeyed("start", request.claimId);
        // A start that is under way has no process to stop yet.
        this.obeyed("stop", request.claimId);
        return client.startRun(runId, request, options);
      },
    };
  }

  private told(order: "start" | "stop", claimId: string): void {
    const count = (this.repeats.get(`${order} ${claimId}`) ?? 0) + 1;
    this.repeats.set(`${order} ${claimId}`, count);
    if (count < patienceInReplies) return;
    this.stage.fail(
      "runner",
      `${this.name} ignored ${count - 1} replies that said to ${order} a run.`,
    );
  }
}
