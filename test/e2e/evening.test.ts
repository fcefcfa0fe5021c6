/** Ten issues are filed in the evening. By morning each is on a green main, or waits for a person. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { type Installation, install, scripted } from "../support/installation.js";
import { addRemote, createRepository, git } from "../support/scratch.js";

/** `left` and `right` pass alone and fail together, and `broken` never passes. */
const check = `if [ -e broken ]; then echo "FAIL: broken is here"; exit 1; fi
if [ -e left ] && [ -e right ] && [ ! -e glue ]; then echo "FAIL: no glue"; exit 1; fi
`;

/** An issue's title is its work. The first runs all start before any of them can be merged. */
const coder = (target: string) =>
  scripted(
    `title=$(wakelock issue show "$WAKELOCK_ISSUE_IDENTIFIER" --json | sed -n 's/.*"title": *"\\([^"]*\\)".*/\\1/p' | head -1)
    hold
    case "$WAKELOCK_WAKE_REASON $title" in
      *"touch broken") touch broken ;;
      merge_conflict*) git merge --no-edit ${target} || sed -i '/^[<=>]\\{7\\}/d' list ;;
      verification_failed*) git merge --no-edit ${target} && touch glue ;;
      *) eval "$title" || exit ;;
    esac
    git add . && git commit --allow-empty -m Work`,
    { maxConcurrentRuns: 10 },
  );

function installEvening(store: "sqlite" | "aws", push: boolean) {
  return install({
    store,
    config(root) {
      const app = createRepository(join(root, "app"));
      writeFileSync(join(app, "check.sh"), check);
      writeFileSync(join(app, "list"), "start\n");
      git(app, "add", ".");
      git(app, "commit", "-m", "Add the check");
      if (push) addRemote(app, join(root, "remote.git"));
      return {
        environments: { local: { kind: "local", maxConcurrentRuns: 12 } },
        agents: { coder: coder(push ? "origin/main" : "main") },
        projects: {
          app: {
            workspace: { cwd: "app" },
            verify: { command: "sh check.sh" },
            merge: { when: "verified", push },
          },
        },
      };
    },
  });
}

function file(wl: Installation, title: string, blocker?: { id: string }) {
  const blockedBy = blocker && [blocker.id];
  return wl.client.createIssue({ title, assignee: "coder", project: "app", blockedBy });
}

function morning(wl: Installation) {
  return wl.eventually(
    "every issue to be done or blocked",
    async () => {
      const { items } = await wl.client.listIssues({});
      return items.every(({ status }) => status === "done" || status === "blocked") && items;
    },
    240_000,
  );
}

test.each([
  ["a checked-out branch", "sqlite", false],
  ["a bare remote", "aws", true],
] as const)(
  "nine of ten issues are merged into %s, on %s",
  { timeout: 300_000 },
  async (_, store, push) => {
    const wl = await installEvening(store, push);
    const repository = join(wl.root, push ? "remote.git" : "app");
    const start = git(repository, "rev-parse", "main");
    const first = await file(wl, "touch one");
    const second = await file(wl, "cp one two", first);
    await file(wl, "cp two three", second);
    const others = [];
    for (const title of ["echo a >> list", "echo b >> list", "touch left", "touch right"])
      others.push(await file(wl, title));
    const limited = await file(wl, "touch late");
    await file(wl, "touch plain");
    const broken = await file(wl, "touch broken");
    for (const issue of others) await wl.started(issue);
    const resetAt = new Date(Date.now() + 5_000).toISOString();
    wl.release(
      await wl.started(limited),
      `result '{"outcome": "quota", "resetAt": "${resetAt}"}'; exit 1`,
    );
    await wl.run(limited, "parked");
    wl.releaseAll();

    const blocked = (await morning(wl)).filter(({ status }) => status === "blocked");
    expect(blocked).toMatchObject([
      { id: broken.id, notice: { message: expect.stringContaining("FAIL: broken is here") } },
    ]);
    const merges = (await wl.runs()).filter(({ kind }) => kind === "merge");
    expect(merges.flatMap(({ error }) => error?.code ?? []).sort()).toEqual([
      "merge_conflict",
      "verification_failed",
    ]);

    const clone = join(wl.root, "morning");
    git(wl.root, "clone", repository, clone);
    expect(git(clone, "ls-files").split("\n")).toEqual(
      "README.md check.sh glue late left list one plain right three two".split(" "),
    );
    expect(git(clone, "show", "main:list").split("\n").sort()).toEqual(["a", "b", "start"]);
    const tips = git(clone, "rev-list", "--first-parent", `${start}..main`).split("\n");
    expect(tips).toHaveLength(9);
    for (const tip of tips) {
      git(clone, "checkout", tip);
      expect(git(clone, "-c", "alias.check=!sh check.sh", "check")).toBe("");
    }
    expect(git(join(wl.root, "app"), "status", "--porcelain")).toBe("");
    expect(git(join(wl.root, "app"), "rev-parse", "HEAD")).toBe(push ? start : tips[0]);
  },
);

test("ten issues that all conflict are merged with 19 agent runs", {
  timeout: 300_000,
}, async () => {
  const wl = await installEvening("sqlite", false);
  const issues = [];
  for (let count = 0; count < 10; count++) issues.push(await file(wl, `echo ${count} >> list`));
  for (const issue of issues) await wl.started(issue);
  wl.releaseAll();

  expect((await morning(wl)).map(({ status }) => status)).toEqual(Array(10).fill("done"));
  expect(git(join(wl.root, "app"), "show", "main:list").split("\n").sort().join("")).toBe(
    "0123456789start",
  );
  expect(wl.starts()).toHaveLength(19);
});
