import { secondMs } from "../../model/duration.js";
import type { AgentState } from "../adapters/adapter.js";

/** How long a CLI gets, after its result, to save its session and exit. */
const exitGraceMs = 3 * secondMs;
/** How long a CLI gets, after the provider refused it, to give its result or to recover. */
const refusalGraceMs = 10 * secondMs;
/** The share of a run's remaining time that background tasks get. The rest is for a follow-up. */
const backgroundShare = 0.75;

/** Aborts its signal when an agent has stayed too long in its state, or has worked in silence. */
export class Countdown {
  private readonly expiry = new AbortController();
  readonly signal: AbortSignal = this.expiry.signal;
  private state: AgentState = "working";
  private timer: NodeJS.Timeout | undefined;
  private isStopped = false;

  /**
   * `deadlineMs` is about when the run times out, on the clock of `performance.now`. Without
   * `silenceMs`, an agent may work in silence until then.
   */
  constructor(
    private readonly deadlineMs: number,
    private readonly silenceMs: number | undefined,
  ) {}

  enter(state: AgentState): void {
    if (this.isStopped || this.signal.aborted) return;
    clearTimeout(this.timer);
    this.state = state;
    const delayMs = {
      working: this.silenceMs,
      waiting: Math.max(0, this.deadlineMs - performance.now()) * backgroundShare,
      finished: exitGraceMs,
      refused: refusalGraceMs,
      over_limit: 0,
    }[state];
    if (delayMs !== undefined) this.timer = setTimeout(() => this.expiry.abort(), delayMs);
  }

  /** Counts the agent's silence from now. Call it when the agent starts, and whenever it prints. */
  restartSilence(): void {
    if (this.state === "working") this.enter("working");
  }

  /** Returns the agent's last state, and ignores later changes. */
  stop(): AgentState {
    this.isStopped = true;
    clearTimeout(this.timer);
    return this.state;
  }
}
