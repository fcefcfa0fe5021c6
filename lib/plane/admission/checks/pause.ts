import { scopeName } from "../../../model/phrases.js";
import { scopesOf } from "../../../rules/budgets.js";
import { waitIn } from "../../../rules/decisions.js";
import { waitQueues } from "../../../rules/wait-queues.js";
import type { WaitCheck } from "../check.js";

export const notPaused: WaitCheck = {
  reason: "paused",
  decide({ agent, issue, paused }) {
    const scope = scopesOf(agent, issue?.project ?? null).find((each) => paused.includes(each));
    return scope === undefined ? undefined : waitIn(waitQueues.pause(scope));
  },
  waitsFor: (scope) => `${scopeName(scope)} to be resumed`,
  explain: (scope) => ({
    message: `${scopeName(scope)} is paused.`,
    command: scope === "installation" ? "wakelock resume" : `wakelock resume --${scopeName(scope)}`,
  }),
};
