/** The safeguards behind the promises. */
import type { Mutant } from "./mutant.js";

const checks = "lib/plane/admission/checks.ts";

/** The quick seeds must notice the removal of each. */
export const safeguards: (Mutant & { readonly breaks: string })[] = [
  {
    without: "the issue lock",
    breaks: "P1",
    edits: [[checks, "issueIsFree, folderIsFree,", "folderIsFree,"]],
  },
  {
    without: "the folder lock",
    breaks: "P2",
    edits: [[checks, "issueIsFree, folderIsFree,", "issueIsFree,"]],
  },
  {
    without: "the lease id check",
    breaks: "P4",
    edits: [
      [
        "lib/plane/runners/start.ts",
        "run.start.leaseId === lease.id && run.start.tokenHash === request.tokenHash",
        "true",
      ],
    ],
  },
  {
    without: "the gate check",
    breaks: "P8",
    edits: [[checks, "accountIsOpen, nextPodIsDue,", "nextPodIsDue,"]],
  },
  {
    without: "the wake of a run that can fail over",
    breaks: "P8",
    edits: [["lib/plane/accounts/refusals.ts", "|| hasOtherAccount", ""]],
  },
  {
    without: "the order of an agent's accounts",
    breaks: "P8",
    edits: [["lib/plane/accounts/availability.ts", "accounts.find(", "accounts.findLast("]],
  },
  {
    without: "the recovery scope",
    breaks: "P8",
    edits: [["lib/rules/recovery-scope.ts", "if (parked.issueId === null) return", "return"]],
  },
];

/** These show that the other checkers bite too. Some need a race, and so more than the quick seeds. */
export const finerSafeguards: Mutant[] = [
  {
    without: "the run limits",
    edits: [
      ["lib/plane/admission/checks/slots.ts", "maxConcurrentRuns ?? 0)", "maxConcurrentRuns + 1)"],
    ],
  },
  {
    without: "the death of a token at a stop",
    edits: [["lib/plane/issues/authors.ts", "&& run.stop === null", ""]],
  },
  {
    without: "carrying a merged wake into its run",
    edits: [["lib/plane/runs/pending.ts", "mergeWakes(run.demand, draft.demand)", "run.demand"]],
  },
  {
    without: "recognising a commit whose reply was lost",
    edits: [["lib/plane/store/step.ts", "item?.version === id", "false"]],
  },
  {
    without: "the release of a folder",
    edits: [["lib/plane/runs/locks.ts", "else tx.delete(kinds.folder, id);", ""]],
  },
  {
    without: "the gate check at a start",
    edits: [["lib/plane/runners/start.ts", "!gateAdmits(gate, run.id)", "false"]],
  },
  {
    without: "the gate of a model",
    edits: [["lib/plane/accounts/gates.ts", "limit ? [own, limit] : [own]", "[own]"]],
  },
  {
    without: "the sweep",
    edits: [["lib/plane/handlers/sweep.ts", "messages.length > 0", "false"]],
  },
];
