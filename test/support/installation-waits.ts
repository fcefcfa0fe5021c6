/** What a test waits for and looks at, and how it lets a held agent go on. */
import { join } from "node:path";
import { type Client, paginate } from "../../lib/client/client.js";
import { isFinal, type RunView } from "../../lib/model/run.js";
import { readMarks, sandboxMarksFile, writeRelease } from "./installation-agent.js";
import { until } from "./until.js";

interface IssueRef {
  id: string;
  identifier: string;
}

/** A status, a reason for deferral, or a test of one's own. */
type RunMatch = string | ((run: RunView) => unknown);

/** Slower than `until`'s own pace, since every look is a request. */
const pace = { everyMs: 100 };

export function observe(client: Client, control: string) {
  /** Oldest first. Without an issue, all of them. */
  async function runs(issue?: IssueRef) {
    const found: RunView[] = [];
    const list = (cursor?: string) => client.listRuns({ issue: issue?.id, cursor });
    for await (const run of paginate(list)) found.unshift(run);
    return found;
  }

  /** The scripted agents' marks. Those of a sandbox are in its `workspace`. */
  function marks(workspace?: string) {
    return readMarks(workspace ? join(workspace, sandboxMarksFile) : join(control, "marks"));
  }

  function starts(issue?: IssueRef) {
    const all = marks().filter(({ event }) => event === "start");
    return all.filter((mark) => issue === undefined || mark.issue === issue.identifier);
  }

  /** As `until`, but a timeout says what the runs were doing. */
  async function eventually<T>(what: string, probe: () => T | Promise<T>, timeoutMs?: number) {
    try {
      return await until(what, probe, { ...pace, timeoutMs });
    } catch (cause) {
      const lines = (await runs()).map(({ issueIdentifier, agent, status, deferral, error }) =>
        [issueIdentifier, agent, status, deferral?.reason, error?.message].join(" "),
      );
      throw new Error(`Waited in vain for ${what}. The runs:\n${lines.join("\n")}`, { cause });
    }
  }

  return {
    runs,
    marks,
    starts,
    eventually,
    /** Waits for a run of the issue that matches. */
    run(issue: IssueRef, match: RunMatch) {
      const matches = (run: RunView) =>
        typeof match === "string" ? [run.status, run.deferral?.reason].includes(match) : match(run);
      const what = `a run of ${issue.identifier} to be ${match}`;
      return eventually(what, async () => (await runs(issue)).find(matches));
    },
    /** Waits for the issue to have this status, and gives it. */
    issue(issue: IssueRef, status: string) {
      return eventually(`${issue.identifier} to be ${status}`, async () => {
        const found = await client.getIssue(issue.id);
        return found.status === status && found;
      });
    },
    /** Waits for the issue's nth process, by its own mark. Not for a sandbox: use `run`. */
    started(issue: IssueRef, nth = 1) {
      return eventually(`process ${nth} of ${issue.identifier}`, () => starts(issue)[nth - 1]);
    },
    /** Waits until there are at least `count` runs and all have ended, and gives them. */
    settled(count: number, issue?: IssueRef) {
      return eventually(`${count} runs to end`, async () => {
        const all = await runs(issue);
        return all.length >= count && all.every(({ status }) => isFinal(status)) && all;
      });
    },
    /** Ends the `hold` of a run, or of a mark's run, which then runs `script`. */
    release(run: { id: string } | { runId: string }, script = "") {
      writeRelease(control, "id" in run ? run.id : run.runId, script);
    },
    /** Ends every `hold`, now and from now on. */
    releaseAll: () => writeRelease(control, "all", ""),
  };
}
