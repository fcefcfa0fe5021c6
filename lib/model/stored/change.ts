import * as z from "zod";
import { BranchState, ChangeLists, MergeCandidate, Verification } from "../change.js";

/** The last inspection of an issue's branch. */
export const Change = BranchState.extend({
  testFilesChanged: z.number(),
  /** The run that measured it, under whose id its lists and diff are stored. */
  runId: z.string(),
  /** The agent that wrote it. A merge verifies in that agent's surroundings. */
  agent: z.string(),
  environment: z.string(),
  /** The volume that has the commits. */
  volume: z.string(),
  measuredAt: z.number(),
  outdated: z.boolean(),
});
export type Change = z.infer<typeof Change>;

/** How far an issue's change has come. A field is stored only while it applies. */
export const Delivery = z
  .object({
    verifiedHead: z.string(),
    approvedHead: z.string(),
    /** The commit that the reviewer's pending, live or parked run is for. */
    reviewHead: z.string(),
    /** The commit that the pending or live merge is for. Null is the branch's tip. */
    request: z.object({ head: z.string().nullable() }),
    /** A person has asked for later commits to be merged too. */
    auto: z.boolean(),
    /** When its merge was first queued. Conflicts and their merges keep this rank. */
    queuedAt: z.number(),
    /** Its merge failed, and its assignee is to mend that when it is this turn. */
    conflict: z.object({ targetId: z.string(), begun: z.boolean() }),

    /** These three count feedback since a person's last input. */
    verifyFailures: z.number(),
    reviewRounds: z.number(),
    mergeFailures: z.number(),
    /** `<reason> <head>` of the latest feedback from outside. */
    outsideFeedback: z.array(z.string()),

    candidates: z.array(MergeCandidate.extend({ runId: z.string() })),
    /** How many more times to check whether a candidate has landed late. */
    checksLeft: z.number(),
    /** `commit` is null if there was nothing to merge. */
    merged: z.object({ head: z.string(), commit: z.string().nullable(), verified: z.boolean() }),
    closedByMerge: z.boolean(),

    question: z.string(),
    /** The assignee's run that a person cancelled, with no run since. */
    cancelledRunId: z.string(),
  })
  .partial();
export type Delivery = z.infer<typeof Delivery>;

/** Its id is the run's. */
export const StoredChangeLists = ChangeLists.extend({ id: z.string(), expiresAt: z.number() });

/** An issue's latest verification. Its id is the issue's. */
export const StoredVerification = Verification.extend({
  id: z.string(),
  runId: z.string(),
  at: z.number(),
  expiresAt: z.number(),
});
