/** Stand-ins for Claude Code and Codex under a whole Wakelock. The real ones are in test/agents. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, it } from "vitest";
import { type Installation, isAlive, startInstallation } from "../support/installation.js";

const print = (...events: object[]) =>
  events.map((event) => `echo '${JSON.stringify(event)}'`).join("\n");
const result = (text: string, fields = {}) =>
  print({
    type: "result",
    subtype: "success",
    num_turns: 1,
    result: text,
    session_id: "s-1",
    ...fields,
  });

const tasks = (...names: string[]) =>
  print({
    type: "system",
    subtype: "background_tasks_changed",
    tasks: names.map((name) => ({ task_id: name, description: name })),
  });

/** It keeps the arguments of each start in a file named for the issue. */
function fake(adapter: "claude" | "codex", script: string) {
  const marks = `marks="$CONTROL/$WAKELOCK_ISSUE_ID"; echo "$*" >> "$marks"; cat > "$marks.prompt"`;
  return { adapter, command: ["sh", "-c", `${marks}\n${script}`, adapter] };
}

const agents = {
  server: fake("claude", `sleep 600 & echo $! > "$marks.pid"\n${result("Serving.")}\nwait`),
  // Longer than the grace that follows a real result.
  late: fake("claude", `${result("Old task.", { num_turns: 0 })}\nsleep 4\n${result("Real.")}`),
  refused: fake("claude", result("Credit balance is too low", { is_error: true })),
  forgetful: fake(
    "claude",
    `case "$*" in *--resume*) echo "No conversation found with session ID: s-1" >&2; exit 1; esac
    ${result("Done.")}`,
  ),
  poisoned: fake(
    "claude",
    `case "$*" in *--resume*) ${result("API Error: 400 Odd", { is_error: true, total_cost_usd: 0.25 })}; exit 1; esac
    ${result("Done.", { total_cost_usd: 1 })}`,
  ),
  misconfigured: fake(
    "claude",
    `if grep -q Break "$marks.prompt" && ! grep -q Mend "$marks.prompt"; then ${result("Bad model", { is_error: true })}; exit 1; fi
    ${result("Done.")}`,
  ),
  // Longer than the grace that follows a last result.
  tester: fake(
    "claude",
    `${tasks("npm test")}\n${result("Waiting.")}\nsleep 4\n${tasks()}\n${result("Green.")}`,
  ),
  host: {
    ...fake(
      "claude",
      `case "$*" in *--resume*) ${result("All done.")}; exit; esac
      ${tasks("npm start")}\n${result("Serving.")}\nexec sleep 600`,
    ),
    timeout: "12s",
  },
  hasty: fake(
    "codex",
    `${print({ type: "thread.started", thread_id: "t-1" })}
    ${print({ type: "item.started", item: { id: "i", type: "command_execution", command: "make" } })}
    echo '{"type":"turn.completed","usage":{"input_tokens":'$(grep -c '' "$marks")'000}}'`,
  ),
  expired: fake(
    "codex",
    `${print({ type: "error", message: "Please sign in again." })}\nexec sleep 600`,
  ),
  retrying: {
    ...fake(
      "codex",
      `${print({ type: "error", message: "Reconnecting... 1/5 (Quota exceeded)" })}\nexec sleep 600`,
    ),
    timeout: "4s",
  },
  crashing: {
    adapter: "process" as const,
    command: [
      "sh",
      "-c",
      `echo '{"costUsd": 4.5}' > "$WAKELOCK_RESULT_FILE"; sleep 3; echo '{"co' > "$WAKELOCK_RESULT_FILE"`,
    ],
  },
  steady: fake("claude", result("Done.")),
  spender: {
    ...fake(
      "claude",
      `${print({ type: "assistant", message: { usage: { input_tokens: 10_000 } } })}\nsleep 600`,
    ),
    budget: { monthlyTokens: 1_000 },
  },
  counter: fake(
    "codex",
    `${print({ type: "thread.started", thread_id: "t-1" })}
    echo '{"type":"turn.completed","usage":{"input_tokens":'$(grep -c '' "$marks")'000}}'`,
  ),
};

describe.concurrent("an agent's CLI", () => {
  let wl: Installation;
  beforeAll(async () => {
    // An account for each, so that one's refusal does not hold up the rest.
    const names = Object.keys(agents);
    wl = await startInstallation({
      config: {
        accounts: Object.fromEntries(names.map((name) => [name, {}])),
        agents: Object.fromEntries(
          Object.entries(agents).map(([name, agent]) => [name, { ...agent, account: name }]),
        ),
        projects: { elsewhere: {} },
      },
    });
  });
  afterAll(() => wl.close());

  const file = (assignee: keyof typeof agents) => wl.client.createIssue({ title: "Do", assignee });
  const marksOf = ({ id }: { id: string }, suffix = "") =>
    readFileSync(join(wl.control, id + suffix), "utf8").trim();
  const resumes = (issue: { id: string }) =>
    marksOf(issue)
      .split("\n")
      .map((line) => line.includes("resume"));

  async function followUp(issue: { id: string; identifier: string }, body: string, nth: number) {
    await wl.settled(nth - 1, issue);
    await wl.client.createComment(issue.id, { body });
    return (await wl.settled(nth, issue)).at(-1)!;
  }

  it("keeps its success when it leaves a server on its pipes, which is killed", async ({
    expect,
  }) => {
    const issue = await file("server");
    expect((await wl.run(issue, "succeeded")).summary).toBe("Serving.");
    expect(isAlive(Number(marksOf(issue, ".pid")))).toBe(false);
  });

  it("goes on with the real work after a result of no turns", async ({ expect }) => {
    const [run] = await wl.settled(1, await file("late"));
    expect(run).toMatchObject({ status: "succeeded", summary: "Real." });
  });

  it("parks when it is refused and exits 0", async ({ expect }) => {
    const [run] = await wl.settled(1, await file("refused"));
    expect(run).toMatchObject({ status: "parked", error: { code: "provider_quota_exhausted" } });
  });

  it("starts afresh once, with every comment, when it does not know the session", async ({
    expect,
  }) => {
    const issue = await file("forgetful");
    await followUp(issue, "First remark", 2);
    expect((await followUp(issue, "Second remark", 3)).status).toBe("succeeded");
    expect(resumes(issue)).toEqual([false, true, false, true, false]);
    expect(marksOf(issue, ".prompt")).toMatch(/First remark.*Second remark/s);
  });

  it("starts afresh when the provider rejects the session, and is charged for both starts", async ({
    expect,
  }) => {
    const issue = await file("poisoned");
    expect(await followUp(issue, "Again", 2)).toMatchObject({
      status: "succeeded",
      usage: { costUsd: 1.25 },
    });
    expect(resumes(issue)).toEqual([false, true, false]);
  });

  it("keeps its session when a fresh one fails in the same way", async ({ expect }) => {
    const issue = await file("misconfigured");
    expect((await followUp(issue, "Break", 2)).status).toBe("failed");
    expect((await followUp(issue, "Mend", 3)).status).toBe("succeeded");
    expect(resumes(issue)).toEqual([false, true, false, true]);
  });

  it("is left to finish what it runs in the background", async ({ expect }) => {
    const issue = await file("tester");
    expect((await wl.run(issue, "succeeded")).summary).toBe("Green.");
    expect(resumes(issue)).toEqual([false]);
  });

  it("is resumed before the timeout when a background task never ends", async ({ expect }) => {
    const issue = await file("host");
    const [run] = await wl.settled(1, issue);
    expect(run).toMatchObject({ status: "succeeded", summary: "All done." });
    expect(marksOf(issue, ".prompt")).toContain("- npm start");
  });

  it("is resumed only once for commands that it leaves, which the summary names", async ({
    expect,
  }) => {
    const issue = await file("hasty");
    const [run] = await wl.settled(1, issue);
    expect(run).toMatchObject({
      summary: expect.stringMatching(/ended with the run:\n- make$/),
      usage: { tokens: 2_000 },
    });
    expect(resumes(issue)).toEqual([false, true]);
  });

  it.for([
    ["expired", "provider_auth_failed"],
    ["retrying", "provider_quota_exhausted"],
  ] as const)("parks when it hangs, %s", async ([agent, code], { expect }) => {
    const [run] = await wl.settled(1, await file(agent));
    expect(run).toMatchObject({ status: "parked", error: { code } });
  });

  it("is charged the cost that it wrote before it spoiled its result file", async ({ expect }) => {
    const [run] = await wl.settled(1, await file("crashing"));
    expect(run).toMatchObject({ status: "failed", usage: { costUsd: 4.5 } });
  });

  it("is told of its parent, and of children that have settled", async ({ expect }) => {
    const parent = await wl.client.createIssue({ title: "The whole" });
    const issue = await wl.client.createIssue({ title: "Do", parent: parent.id });
    const child = await wl.client.createIssue({
      title: "A part",
      parent: issue.id,
      status: "done",
    });
    await wl.client.updateIssue(issue.id, { assignee: "steady", status: "todo" });
    await wl.settled(1, issue);
    expect(marksOf(issue, ".prompt")).toMatch(new RegExp(`${parent.identifier} .*: The whole`));
    expect(marksOf(issue, ".prompt")).toContain(`${child.identifier} (done, unassigned): A part`);
  });

  it("resumes with only the new comments, and never in another directory", async ({ expect }) => {
    const issue = await file("steady");
    await followUp(issue, "First remark", 2);
    await followUp(issue, "Second remark", 3);
    expect(marksOf(issue, ".prompt")).toContain("Second remark");
    expect(marksOf(issue, ".prompt")).not.toContain("First remark");
    await wl.client.updateIssue(issue.id, { project: "elsewhere" });
    await followUp(issue, "Third remark", 4);
    expect(resumes(issue)).toEqual([false, true, true, false]);
  });

  it("is stopped when it reports ten times the cap, and is charged", async ({ expect }) => {
    const [run] = await wl.settled(1, await file("spender"));
    expect(run).toMatchObject({ error: { code: "budget_exceeded" }, usage: { tokens: 10_000 } });
  });

  it("is charged only the difference of its cumulative usage", async ({ expect }) => {
    const issue = await file("counter");
    expect((await followUp(issue, "Again", 2)).usage.tokens).toBe(1_000);
    expect(resumes(issue)).toEqual([false, true]);
  });
});
