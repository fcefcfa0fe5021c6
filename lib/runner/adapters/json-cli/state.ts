import type { Ending } from "../../../model/protocol.js";
import type { Usage } from "../../../model/run.js";
import { type CliRefusal, classifyRefusal, isLasting } from "../errors/refusal.js";
import { BackgroundTasks } from "./background-tasks.js";

/** A CLI's final event. */
export type FinalEvent =
  | { readonly kind: "succeeded" }
  | { readonly kind: "ended"; readonly ending: Ending }
  /** `message` is the CLI's own. `hint` is what its other fields say, if the message is unknown. */
  | { readonly kind: "error"; readonly message: string; readonly hint?: string };

/** The start of an entry in a CLI's diagnostic log. */
export const logEntry = /^\[?\d{4}-\d\d-\d\dT\S+ +(?:ERROR|WARN|INFO) /;

const keptLines = 50;
const keptCharacters = 2_000;

/** The last few of a CLI's own messages. */
export class RecentLines {
  lines: string[] = [];

  add(line: string): void {
    // A copy, since a slice would keep the whole of a huge line alive.
    this.lines.push(Buffer.from(line.slice(0, keptCharacters)).toString());
    if (this.lines.length > keptLines) this.lines.shift();
  }
}

/** What a CLI's events have shown of its run so far, in terms that every CLI shares. */
export class CliState {
  sessionId: string | undefined;
  /** The model has answered, so there is a session worth resuming. */
  tookTurn = false;
  lastMessage = "";
  final: FinalEvent | undefined;
  /** A refusal from an event's fields. It takes priority over one parsed from a message. */
  refusal: CliRefusal | undefined;
  /** The CLI has given up a request after a lasting refusal, and should be about to exit. */
  isRefused = false;
  /** The CLI's error events, since the model last answered. */
  readonly errors = new RecentLines();
  /** Plain lines on either stream, since the model last answered. */
  readonly remarks = new RecentLines();
  readonly tasks = new BackgroundTasks();
  /** The CLI's last result came while tasks ran, and it takes another turn when one ends. */
  awaitsTasks = false;
  readonly denials = new RecentLines();
  /** Tool calls that the CLI made and did not deny. */
  allowedCalls = 0;

  /** Records that the provider has answered, which cancels its earlier refusals. */
  answered(): void {
    this.tookTurn = true;
    this.refusal = undefined;
    this.isRefused = false;
    this.errors.lines = [];
    this.remarks.lines = [];
  }

  /** Records an error after which the CLI does not try the request again. */
  gaveUp(error: string): void {
    this.errors.add(error);
    this.isRefused = isLasting(classifyRefusal(error, { now: Date.now() }));
  }

  /** A new turn has begun, so the result of the one before is not the run's. */
  beginTurn(): void {
    this.final = undefined;
    this.awaitsTasks = false;
  }
}

/** The part of an adapter that knows one CLI's events. */
export interface EventReader {
  /** Takes a JSON line of standard output. */
  read(event: unknown): void;
  /** Takes a line that is not JSON, and returns whether it is the CLI's own. By default it is. */
  isOwnLine?(line: string): boolean;
  /** Takes the start of a line of standard output whose rest was dropped. */
  onOverlongLine?(start: string): void;
  /** This run's usage so far, and the session's running totals. */
  readUsage(): { usage: Usage; totals: Usage };
  /** Called once the CLI has exited, to learn from its files what it did not print. */
  readSessionFiles?(): void;
  /** Set once the run must be stopped for a limit that the CLI cannot enforce itself. */
  readonly overLimit?: Ending | undefined;
}
