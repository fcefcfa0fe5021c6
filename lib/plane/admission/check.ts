/** The shape of an admission check. `checks.ts` lists them all. */
import type { Config } from "../../model/config.js";
import type { DeferralReason } from "../../model/run.js";
import type { Issue } from "../../model/stored/issue.js";
import type { Placement, Run } from "../../model/stored/run.js";
import type { Failed, Wait } from "../../rules/decisions.js";
import type { Transaction } from "../store/transaction.js";

/** Who wants to run, on what, and why. A wake is checked before it has a run. */
export type Subject = Pick<Run, "agent" | "issueId" | "demand">;

/** What every check may use without loading it. */
export interface Candidate extends Subject {
  readonly now: number;
  readonly config: Config;
  readonly paused: readonly string[];
  readonly issue: Issue | undefined;
}

export interface RunCandidate extends Candidate {
  readonly run: Run;
  readonly environment: string;
  readonly account: string;
  /** Where the run was placed when it began to wait. If this is set, it is not placed again. */
  readonly knownPlacement?: Placement;
}

/** What `why` says of a wait, and the command that would end it. */
export interface Advice {
  readonly message: string;
  readonly command?: string;
}

interface Loading<C, Facts> {
  /**
   * Reads the records that the check needs. It is the only part that does I/O. All checks load at
   * once, and the transaction sends their reads together.
   */
  load?(tx: Transaction, candidate: C): Promise<Facts>;
}

/** A check that skips the wake, or cancels the run. */
export interface DropCheck<Facts = unknown> extends Loading<Candidate, Facts> {
  readonly reason: string;
  drops(candidate: Candidate, facts: Facts): boolean;
  /** The error message of a run that is cancelled for this reason. */
  readonly message: string;
  /** Tells the person who tried to wake `agent` why that did nothing, and what would work. */
  advise(issue: Issue, agent: string | null): string;
}

/** A check that defers the run. */
export interface WaitCheck<C extends Candidate = Candidate, Facts = unknown>
  extends Loading<C, Facts> {
  readonly reason: DeferralReason;
  /** Names the wait queue to join. Undefined lets the run go on to the next check. */
  decide(candidate: C, facts: Facts): Wait | Failed | undefined;
  /** The run or the issue that is in the way. `why` goes on to explain it. */
  holder?(candidate: C, facts: Facts): { runId?: string | null; issue?: Issue };
  /** Completes "waits for …" in `status` and the dashboard. `name` is from `nameInQueue`. */
  waitsFor(name: string, run: Run): string;
  /** Completes "APP-1 waits: …" in `why`. */
  explain(name: string, candidate: C, facts: Facts): Advice;
}

export type Check<C extends Candidate = Candidate> = DropCheck | WaitCheck<C>;
