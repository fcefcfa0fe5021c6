import { errorFields } from "../../model/log.js";
import { QueueName } from "../../model/messages.js";
import type { Plane } from "../ports/plane.js";
import type { OutgoingMessage } from "../ports/queue.js";
import type { Key } from "../ports/table.js";
import { readHead, readRows, rows } from "./rows.js";

/** Any further back in a line are left to their carriers. */
const maxNudgedInLine = 2_000;

/** What a step does once it has committed. Losing any of it costs time, and nothing else. */
export class Effects {
  private readonly plane: Plane;
  private readonly messages: Record<QueueName, OutgoingMessage[]> = {
    wake: [],
    claim: [],
    recovery: [],
  };
  private readonly runs = new Set<string>();
  private readonly lines = new Set<string>();
  private readonly wholeLines = new Set<string>();
  private readonly effects: (() => unknown)[] = [];

  constructor(plane: Plane) {
    this.plane = plane;
  }

  send(queue: QueueName, body: object, delayMs = 0): void {
    this.messages[queue].push({ body: JSON.stringify(body), delayMs });
  }

  /** Has a pending run admitted again. */
  requestAdmission(runId: string): void {
    this.runs.add(runId);
  }

  /** Nudges the head of a line. It is read after the commit, so a run that joined since is seen. */
  admitNextIn(line: string): void {
    this.lines.add(line);
  }

  /** For a change that may free any run in a line, while the head waits on and so nudges nobody. */
  admitAllIn(line: string): void {
    this.wholeLines.add(line);
  }

  /** Has the recovery handler look at an item at `at`. */
  remind({ pk, sk }: Key, at: number): void {
    this.send("recovery", { pk, sk }, Math.max(0, at - this.plane.now()));
  }

  /** For logs, metrics and other things that must not happen unless the commit does. */
  run(effect: () => unknown): void {
    this.effects.push(effect);
  }

  async flush(): Promise<void> {
    const { table, queue } = this.plane;
    const findHead = async (line: string): Promise<void> => {
      const head = await readHead(table, line);
      if (head) this.requestAdmission(head.runId);
    };
    const findAll = async (line: string): Promise<void> => {
      const waiters = await readRows(table, rows.line, line, { limit: maxNudgedInLine });
      for (const { runId } of waiters) this.requestAdmission(runId);
    };
    await Promise.all([
      ...[...this.lines].map((line) => this.tolerate(() => findHead(line))),
      ...[...this.wholeLines].map((line) => this.tolerate(() => findAll(line))),
    ]);
    for (const runId of this.runs) this.send("claim", { runId });

    const sends = QueueName.options
      .filter((name) => this.messages[name].length > 0)
      .map((name) => () => queue.send(name, this.messages[name]));
    await Promise.all([...sends, ...this.effects].map((effect) => this.tolerate(effect)));
  }

  private async tolerate(effect: () => unknown): Promise<void> {
    try {
      await effect();
    } catch (error) {
      this.plane.log.warn("A hint was lost; a timer stands in", { ...errorFields(error) });
    }
  }
}
