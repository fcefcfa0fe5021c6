/** The safeguards behind P10, P11 and P12. */
import type { Mutant } from "./mutant.js";

const loop = "lib/runner/merge/merge-loop.ts";

export const mergeSafeguards: (Mutant & { readonly breaks: string })[] = [
  {
    without: "verifying the merged result",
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
    breaks: "P11",
    edits: [["lib/plane/runners/candidates.ts", "checksLeft: lateMoveChecks,", ""]],
  },
  {
    without: "the later looks, for a push that lands late",
    breaks: "P11",
    edits: [
      ["lib/plane/runs/stages.ts", "checkDelaysMs.length - 1", "1"],
      ["lib/plane/runs/stages.ts", "[0, 5 * minuteMs,", "[0, 0,"],
    ],
  },
  {
    without: "pinning the head of a merge",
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
