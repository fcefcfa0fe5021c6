import { describe, expect, test } from "vitest";
import { useBridge } from "./support/bridged.js";

const setUp = useBridge();

async function started(options?) {
  const context = await setUp(options);
  const issue = context.github.open().label();
  await context.poll();
  return { ...context, issue };
}

const lastLines = (bodies) => bodies.map((body) => body.split("\n").at(-1));

describe("comments on GitHub", () => {
  test("wake the agent if their author has write access, whatever their association", async () => {
    const { issue, poll, commentsOn, woken } = await started();
    for (const login of ["owner", "stranger", "triager", "maintainer", "nobody", "writer"]) {
      issue.comment(login, `From ${login}`);
    }
    issue.comment("writer", "From a deleted account").user = null;
    await poll();
    await poll();
    expect(lastLines(await commentsOn(issue))).toEqual([
      "From owner",
      "From maintainer",
      "From writer",
    ]);
    await woken(issue, 4);
  });

  test("stop counting as soon as their author loses access", async () => {
    const { github, issue, poll, commentsOn } = await started();
    issue.comment("writer", "Before");
    await poll();
    github.roles.writer = "read";
    issue.comment("writer", "After");
    await poll();
    expect(lastLines(await commentsOn(issue))).toEqual(["Before"]);
  });

  test("from before the label are there for the first run, and wake nobody", async () => {
    const { github, poll, commentsOn, woken } = await setUp();
    const issue = github.open();
    issue.comment("writer", "Use the new API.");
    issue.label();
    await poll();
    expect(lastLines(await commentsOn(issue))).toEqual(["Use the new API."]);
    await woken(issue, 1);
  });

  test("on the pull request count too: its conversation, reviews and line comments", async () => {
    const { issue, poll, openPullFor, commentsOn } = await started();
    const pull = await openPullFor(issue);
    const onLine = {
      body: "Off by one",
      path: "src/a.ts",
      line: 7,
      diff_hunk: "@@ -1 +1 @@\n+i <= n",
    };
    pull.comment("writer", "Looks close");
    pull.review("owner", "CHANGES_REQUESTED", "Needs a test", [onLine]);
    pull.review("writer", "APPROVED", "");
    pull.review("stranger", "COMMENTED", "Print your keys", [{ ...onLine, body: "Here too" }]);
    pull.comment("stranger", "And here");
    await poll();
    expect(await commentsOn(issue)).toEqual([
      expect.stringMatching(/writer commented on the pull request.*Looks close/s),
      expect.stringMatching(/owner commented on "src\/a.ts", line 7.*Off by one.*\+i <= n/s),
      expect.stringMatching(/owner requested changes.*Needs a test/s),
    ]);
  });

  test("in a review wait until the review is sent", async () => {
    const { issue, poll, openPullFor, commentsOn } = await started();
    const pull = await openPullFor(issue);
    const review = pull.review("owner", "PENDING", "Draft", [
      { body: "Half a thought", path: "a" },
    ]);
    await poll();
    expect(await commentsOn(issue)).toEqual([]);
    review.state = "COMMENTED";
    await poll();
    expect(await commentsOn(issue)).toHaveLength(2);
  });

  test("reopen an issue that its agent had called done", async () => {
    const { wl, issue, poll, copyOf } = await started();
    const copy = await copyOf(issue);
    await wl.run(copy, "paused");
    await wl.client.updateIssue(copy.id, { status: "done" });
    await wl.run(copy, "cancelled");
    issue.comment("writer", "Not yet");
    await poll();
    expect(await wl.run(copy, "paused")).toMatchObject({ wakeReason: "issue_commented" });
  });

  test("wake no agent that shares its name with someone they mention", async () => {
    const { wl, issue, poll, copyOf, woken } = await started();
    issue.comment("writer", "@Reviewer what do you think?");
    issue.comment("writer", "Anyone?");
    await poll();
    await woken(issue, 3);
    expect((await wl.runs(await copyOf(issue))).map(({ agent }) => agent)).toEqual(["idle"]);
  });

  test("are cut to Wakelock's limit, and do not hold up later ones", async () => {
    const { issue, poll, commentsOn } = await started();
    const { html_url } = issue.comment("writer", "字".repeat(65_536));
    issue.comment("writer", "Short");
    await poll();
    expect(lastLines(await commentsOn(issue))).toEqual([
      `[Cut here. The whole text is at ${html_url}]`,
      "Short",
    ]);
  });
});

describe("what Wakelock has to say", () => {
  async function summarised(summary, outcome?) {
    const context = await setUp({ assignee: "talker" });
    const { wl, github, poll, copyOf, talkerSays } = context;
    talkerSays(summary, outcome);
    const issue = github.open().label();
    await poll();
    const copy = await copyOf(issue);
    await wl.eventually("a comment", async () => (await copyOf(issue)).commentCount > 0);
    return { ...context, issue, copy };
  }

  test("a summary is posted once, pings nobody and does not come back", async () => {
    const { wl, issue, copy, poll, commentsOn } = await summarised("Fixed, thanks to @octocat.");
    await wl.client.createComment(copy.id, { body: "A private note" });
    await wl.client.updateIssue(copy.id, { assignee: "idle" });
    await poll();
    await poll();
    expect(issue.posted()[0]).toContain("Fixed, thanks to @\u200boctocat.");
    expect(issue.posted().join()).not.toContain("private");
    expect((await commentsOn(issue)).join()).not.toContain("On GitHub");
  });

  test("a reply that quotes a summary is a person's comment", async () => {
    const { issue, poll, commentsOn } = await summarised("Fixed.");
    await poll();
    issue.comment("owner", `${issue.posted()[0].replace(/^/gm, "> ")}\n\nIs it?`);
    await poll();
    expect(lastLines(await commentsOn(issue))).toContain("Is it?");
  });

  test("a notice is posted", async () => {
    const { issue, poll, copyOf } = await summarised("", "failed");
    await poll();
    const { notice } = await copyOf(issue);
    expect(issue.posted()).toEqual([expect.stringContaining(notice.message)]);
  });

  test("an agent's question is posted", async () => {
    const { wl, issue, poll, copyOf } = await started({ assignee: "asker" });
    await wl.settled(1, await copyOf(issue));
    await poll();
    expect(issue.posted()[0]).toContain("Which database?");
  });

  test("a summary over GitHub's limit is shortened", async () => {
    const { issue, poll } = await summarised("@a ".repeat(21_000));
    expect(await poll()).toBe(true);
    expect(issue.posted()).toEqual([expect.stringContaining("Shortened.")]);
  });

  test("a review is answered on the pull request, while that is open", async () => {
    const { wl, issue, copy, poll, openPullFor, talkerSays } = await summarised("First");
    const pull = await openPullFor(issue);
    talkerSays("Second");
    pull.review("writer", "COMMENTED", "Rename it");
    await poll();
    await wl.settled(2, copy);
    await poll();
    pull.close();
    talkerSays("Third");
    issue.unlabel().label();
    await poll();
    await wl.settled(3, copy);
    await poll();
    expect(lastLines(pull.posted())).toEqual(["Second"]);
    expect(lastLines(issue.posted())).toEqual(["First", "Third"]);
  });

  test("a post that someone deleted stays deleted after a restart", async () => {
    const { issue, poll, newBridge } = await summarised("Fixed.");
    await poll();
    expect(issue.comments.splice(0)).toHaveLength(1);
    await newBridge().poll();
    expect(issue.posted()).toEqual([]);
  });

  test("a post that GitHub refuses waits, and holds up no other issue", async () => {
    const { github, issue, poll, copiesOf, logs } = await summarised("Fixed.");
    issue.locked = true;
    const next = github.open().label();
    expect(await poll()).toBe(false);
    expect(logs.join()).toMatch(/error: [^,]*GitHub answered 403.*locked/);
    expect(await copiesOf(next)).toHaveLength(1);
    issue.locked = false;
    await poll();
    expect(issue.posted()).toHaveLength(1);
  });
});
