/** The safeguards behind P10, P11 and P12. `npm test` must notice the removal of each. */
import type { Mutant } from "./mutant.js";

const loop = "lib/runner/merge/merge-loop.ts";

export const mergeSafeguards: (Mutant & { readonly breaks: string })[] = [
  {
    without: "verifying the merged result",
    scenario: "two changes that fail only together are both merged, and main passes",
    breaks: "P10",
    edits: [[loop, 'verification.outcome === "failed"', "false"]],
  },
  {
    without: "keeping new work from old runners",
    breaks: "P10",
    edits: [
      [
        "lib/plane/admission/placement.ts",
        "const { config, issue, agent, demand } = candidate;",
        "return []; const { config, issue, agent, demand } = candidate;",
      ],
    ],
  },
  {
    without: "the look at the target after a merge is cut short",
    scenario: "a push that lands after its merge was cancelled is found",
    breaks: "P11",
    edits: [["lib/plane/runners/candidates.ts", "checksLeft: lateMoveChecks,", ""]],
  },
  {
    without: "the later looks, for a push that lands late",
    scenario: "a push that lands after its merge was cancelled is found",
    breaks: "P11",
    edits: [
      ["lib/plane/runs/stages.ts", "checkDelaysMs.length - 1", "1"],
      ["lib/plane/runs/stages.ts", "[0, 5 * minuteMs,", "[0, 0,"],
    ],
  },
  {
    without: "pinning the head of a merge",
    scenario: "a commit that is added after the request is not merged",
    breaks: "P12",
    edits: [
      [loop, "spec.head ?? undefined", "undefined"],
      [
        "lib/plane/runners/candidates.ts",
        "(pinned.head ?? request.head) !== request.head",
        "false",
      ],
    ],
  },
  {
    without: "tying an approval to its commit",
    scenario: "a mended change waits for a new approval",
    breaks: "P12",
    edits: [
      [
        "lib/plane/results/advance.ts",
        "delivery.approvedHead === change.head",
        "delivery.approvedHead !== undefined",
      ],
    ],
  },
];
