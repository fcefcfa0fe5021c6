import { errorFields, type LogFields } from "../../model/log.js";
import type { ClaimMessage, QueueName } from "../../model/messages.js";
import type { Metric, Plane } from "../ports/plane.js";
import type { OutgoingMessage } from "../ports/queue.js";
import type { Key } from "../ports/table.js";
import { readRows, rows } from "./rows.js";

/** At most this many waiters are notified. The rest are rechecked by their retry messages. */
const maxNotified = 2_000;

/** The effects that follow a step's commit. If one is lost, a timer makes up for it later. */
export class Effects {
  private readonly messages = new Map<QueueName, OutgoingMessage[]>();
  private readonly claims = new Map<string, ClaimMessage>();
  /** How many runs to admit from the front of each wait queue. */
  private readonly fronts = new Map<string, number>();
  private readonly effects: (() => unknown)[] = [];

  constructor(private readonly plane: Plane) {}

  send(queue: QueueName, body: object, delayMs = 0): void {
    if (!this.messages.has(queue)) this.messages.set(queue, []);
    this.messages.get(queue)?.push({ body: JSON.stringify(body), delayMs });
  }

  /** Puts a pending run through all of admission again. */
  requestAdmission(runId: string, issueId?: string | null): void {
    this.claims.set(runId, { runId, issueId });
  }

  /**
   * Requests admission of the queue's first run. The queue is read after the commit, so a run that
   * joins it meanwhile is not missed.
   */
  admitNextIn(queue: string): void {
    if (!this.fronts.has(queue)) this.fronts.set(queue, 1);
  }

  /** Sends no hand-off in a queue whose resource this step takes whole, since it could only fail. */
  skipNextIn(queue: string): void {
    if (!this.fronts.has(queue)) this.fronts.set(queue, 0);
  }

  /** Requests admission of all the queue's runs, for a change that may free any of them. */
  admitAllIn(queue: string): void {
    this.fronts.set(queue, maxNotified);
  }

  /** Sends a recovery message for an item, delayed until `at`. */
  remind({ pk, sk }: Key, at: number): void {
    this.send("recovery", { pk, sk }, Math.max(0, at - this.plane.now()));
  }

  log(level: "info" | "warn", message: string, fields: LogFields): void {
    this.run(() => this.plane.log[level](message, fields));
  }

  count(metric: Metric): void {
    this.run(() => this.plane.count(metric));
  }

  /** Adds any other effect that must not happen unless the commit does. */
  run(effect: () => unknown): void {
    this.effects.push(effect);
  }

  async flush(): Promise<void> {
    const { table, queue } = this.plane;
    const findFront = async (name: string, limit: number): Promise<void> => {
      for (const { runId, issueId } of await readRows(table, rows.waiter, name, { limit })) {
        if (limit > 1) this.requestAdmission(runId, issueId);
        else if (!this.claims.has(runId))
          this.claims.set(runId, { runId, issueId, isHandOff: true });
      }
    };
    const fronts = [...this.fronts].filter(([, limit]) => limit > 0);
    await Promise.all(fronts.map((front) => this.tolerate(() => findFront(...front))));
    for (const message of this.claims.values()) this.send("claim", message);

    const sends = [...this.messages].map((batch) => () => queue.send(...batch));
    await Promise.all([...sends, ...this.effects].map((effect) => this.tolerate(effect)));
  }

  private async tolerate(effect: () => unknown): Promise<void> {
    try {
      await effect();
    } catch (error) {
      const fields = errorFields(error);
      this.plane.log.warn("A message was not sent. A timer will make up for it", fields);
    }
  }
}
