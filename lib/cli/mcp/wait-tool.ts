import * as z from "zod";
import { secondMs } from "../../model/duration.js";
import { type IssueView, isClosed } from "../../model/issue.js";
import { isAtRest, mayHaveNewWake } from "../at-rest.js";
import { createWatcher } from "../watcher.js";
import { boundedJson } from "./bounds.js";
import { defineTool, issueField } from "./tool.js";

/** Many MCP clients give up on a call after 60 seconds. */
const maxWaitSeconds = 50;

export const waitForIssue = defineTool({
  description:
    "Wait until an issue is closed or needs a person, through its runs, review and merge, and " +
    "return it. If the time is up first, it says so. Do not wait from inside a Wakelock run.",
  inputSchema: z.strictObject({
    ...issueField,
    timeoutSeconds: z.int().min(1).max(maxWaitSeconds).default(maxWaitSeconds),
  }),
  annotations: { readOnlyHint: true },
  async call({ issue: name, timeoutSeconds }, { client, signal }) {
    const deadline = Date.now() + timeoutSeconds * secondMs;
    const { pause } = createWatcher(client, signal);
    for (;;) {
      const issue = await client.getIssue(name, {}, { signal });
      if (hasSettled(issue)) return boundedJson(issue);
      if (Date.now() >= deadline)
        return [...boundedJson(issue), "The work goes on. Call again, or ask why."];
      await pause(false);
    }
  },
});

/** A comment that was just made on a resting issue is about to start a run. */
function hasSettled(issue: IssueView): boolean {
  return isAtRest(issue) && (isClosed(issue.status) || !mayHaveNewWake(issue));
}
