/** A real installation for a whole test file, and a mock GitHub and a bridge for each test. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { paginate } from "../../../lib/client/client.js";
import { GitHubApi } from "../../../lib/github/api.js";
import { ProjectBridge } from "../../../lib/github/project-bridge.js";
import { Project } from "../../../lib/model/config.js";
import { type Installation, scripted, startInstallation } from "../../support/installation.js";
import { scratchDirectory } from "../../support/scratch.js";
import { startGitHub } from "./github.js";

/** `idle` is paused, so its wakes pile up in one run where a test can count them. */
const agents = {
  idle: scripted(),
  reviewer: scripted(),
  talker: scripted('cp "$CONTROL/result.json" "$WAKELOCK_RESULT_FILE"'),
  asker: scripted('wakelock issue comment "$WAKELOCK_ISSUE_ID" "Which database?"'),
};

export function useBridge() {
  let wl: Installation;
  beforeAll(async () => {
    wl = await startInstallation({ config: { agents, projects: { app: {} } } });
    await wl.client.pause({ agent: "idle" });
  });
  afterAll(() => wl?.close());

  return async function setUp({ assignee = "idle", repo = "acme/app" } = {}) {
    const github = await startGitHub();
    const project = Project.parse({
      github: { repo, assignee, apiUrl: github.url, pollEvery: "1s" },
    });
    const dataDirectory = scratchDirectory();
    const logs: string[] = [];
    const at = (level) => (message, fields) =>
      void logs.push([level, message, fields?.error].filter(Boolean).join(": "));
    const log = { info: at("info"), warn: at("warn"), error: at("error") };
    const options = { client: wl.client, projects: { app: project }, dataDirectory, log };

    /** As after a restart: it remembers nothing but what is on disk. */
    function newBridge(overrides = {}) {
      const api = new GitHubApi({ apiUrl: github.url, writeGapMs: 0 });
      return new ProjectBridge({
        ...options,
        project: "app",
        settings: project.github!,
        api,
        ...overrides,
      });
    }

    /** The Wakelock issues made from a GitHub issue. There should never be two. */
    async function copiesOf({ url }) {
      const copies = [];
      for await (const issue of paginate((cursor) => wl.client.listIssues({ cursor }))) {
        if (issue.externalUrl?.split("#")[0] === url) copies.push(issue);
      }
      return copies;
    }

    const copyOf = async (remote) => wl.client.getIssue((await copiesOf(remote))[0].id);
    const bridge = newBridge();
    return {
      wl,
      github,
      options,
      logs,
      newBridge,
      poll: () => bridge.poll(),
      copiesOf,
      copyOf,
      statusOf: async (remote) => (await copyOf(remote)).status,
      async commentsOn(remote) {
        const { id } = await copyOf(remote);
        return (await wl.client.listComments(id, { limit: 200 })).items.map(({ body }) => body);
      },
      /** Waits until the issue's latest run answers this many wakes. */
      async woken(remote, count) {
        const issue = await copyOf(remote);
        await wl.eventually(
          `${count} wakes`,
          async () => (await wl.runs(issue)).at(-1)?.wakeCount === count,
        );
      },
      /** As `wakelock pull-request` does. */
      async openPullFor(remote) {
        const pull = github.openPull({ sha: "a".repeat(40) });
        await wl.client.updateIssue((await copyOf(remote)).id, { pullRequestUrl: pull.url });
        return pull;
      },
      /** Sets how `talker`'s runs end. */
      talkerSays(summary, outcome = "succeeded") {
        writeFileSync(join(wl.control, "result.json"), JSON.stringify({ outcome, summary }));
      },
    };
  };
}
