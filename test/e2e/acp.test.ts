/** A fake ACP agent under a whole Wakelock. The real ones are in test/agents. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import type { ConfigInput } from "../../lib/model/config.js";
import { fakeAcp } from "../support/fake-acp.js";
import { install, scripted, stores } from "../support/installation.js";
import { scratchDirectory } from "../support/scratch.js";
import { startSshd } from "../support/sshd.js";
import { describeWith } from "../support/tools.js";

const mender = fakeAcp({
  "session/prompt": async ({ run, say, text, requests }) => {
    const file = text.includes("mended is missing") ? "mended" : "first";
    await run(`touch ${file} && git add -A && git commit -m ${file}`);
    say(`Committed ${file} after ${requests[1].method}.`);
  },
});

async function mendsInItsSession(
  environment: NonNullable<ConfigInput["environments"]>[string],
  store?: "sqlite" | "aws",
) {
  const wl = await install({
    store,
    config: {
      environments: { here: environment },
      agents: { coder: { ...mender, environment: "here", allow: { commands: ["touch"] } } },
      projects: {
        app: {
          workspace: { cwd: "app" },
          verify: { command: 'test -e mended || { echo mended is "missing"; false; }' },
        },
      },
    },
  });
  const issue = await wl.client.createIssue({ title: "Mend", assignee: "coder", project: "app" });
  expect((await wl.issue(issue, "in_review")).change).toMatchObject({ ahead: 2, verified: true });
  const second = (await wl.settled(2, issue))[1]!;
  expect(second).toMatchObject({
    wakeReason: "verification_failed",
    summary: "Committed mended after session/load.",
  });
  expect((await wl.client.readLog(second.id)).text).not.toContain("An old message.");
}

const title = "commits, and mends a failed verification in the same session";

test.each(stores)(`on %s, an ACP agent ${title}`, (store) =>
  mendsInItsSession({ kind: "local" }, store),
);

describeWith("bubblewrap", "an ACP agent in a sandbox", () => {
  test(title, () => mendsInItsSession({ kind: "sandbox" }));
});

describeWith("openssh-server", "an ACP agent over SSH", () => {
  test(title, async () => {
    const sshd = await startSshd();
    onTestFinished(() => sshd.close());
    await mendsInItsSession(sshd.environment);
  });
});

test("one program's quota parks its run, and does not close another's account", async () => {
  const refused = { "session/prompt": () => ({ error: { code: 429, message: "Spent" } }) };
  const agents = { a: fakeAcp(refused, "gemini"), b: fakeAcp({}, "opencode") };
  const wl = await install({ config: { agents } });
  const parked = await wl.run(await wl.client.createIssue({ title: "A", assignee: "a" }), "parked");
  expect(await wl.client.getAccount(parked.account!)).toMatchObject({
    id: "gemini-local",
    state: "closed",
  });
  await wl.run(await wl.client.createIssue({ title: "B", assignee: "b" }), "succeeded");
});

test("the protocol's library is loaded only once an acp run starts", async () => {
  const folder = scratchDirectory();
  const [loaded, hooks, preload] = ["loaded", "hooks.mjs", "preload.mjs"].map((name) =>
    join(folder, name),
  ) as [string, string, string];
  writeFileSync(loaded, "");
  writeFileSync(
    hooks,
    `import { appendFileSync } from "node:fs";
    export function load(url, context, next) {
      appendFileSync(${JSON.stringify(loaded)}, url + "\\n");
      return next(url, context);
    }`,
  );
  writeFileSync(preload, `(await import("node:module")).register("${pathToFileURL(hooks)}");`);
  const wl = await install({
    runner: false,
    config: { agents: { coder: fakeAcp(), plain: scripted("true") } },
  });
  const env = { NODE_OPTIONS: `--import ${pathToFileURL(preload)}` };
  const dev = await wl.spawnDev(["--data", join(folder, "data"), "--port", "0"], { env });
  const cli = (...args: string[]) =>
    wl
      .spawn(args, { env: { ...env, WAKELOCK_URL: dev.url, WAKELOCK_TOKEN: dev.token } })
      .finished();

  await cli("status");
  await cli("issue", "create", "Plain", "--assignee", "plain", "--wait");
  expect(readFileSync(loaded, "utf8")).toContain("adapters/acp/acp.js");
  expect(readFileSync(loaded, "utf8")).not.toContain("@agentclientprotocol");
  await cli("issue", "create", "Talk", "--assignee", "coder", "--wait");
  expect(readFileSync(loaded, "utf8")).toContain("@agentclientprotocol");
});
