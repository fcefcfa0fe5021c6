import { secondMs } from "../../model/duration.js";
import { clashingTitles } from "./library.js";
import { demoNames } from "./scratch.js";
import type { Stage } from "./stage.js";

export interface Scene {
  readonly title: string;
  readonly promise: string;
  play(stage: Stage): Promise<void>;
}

const throttledForSeconds = 3;

export const scenes: readonly Scene[] = [
  {
    title: "Three issues take turns in one folder",
    promise: "A run that finds its folder busy stands in line, and starts when its turn comes.",
    async play(stage) {
      const issues: string[] = [];
      await stage.whileAgentsWork(async () => {
        for (const title of ["Fix the login form", "Upgrade the parser", "Write the changelog"]) {
          const issue = await stage.createIssue(title);
          await stage.reached(issues.length === 0 ? "running" : "deferred", issue);
          issues.push(issue);
        }
      });
      await stage.finished(...issues);
    },
  },
  {
    title: "Two issues run at once, in worktrees",
    promise: "Each gets a git worktree and a branch of its own, so neither waits.",
    async play(stage) {
      const issues: string[] = [];
      await stage.whileAgentsWork(async () => {
        for (const title of ["Add dark mode", "Speed up search"]) {
          issues.push(await stage.createIssue(title, { inWorktree: true }));
        }
        await stage.working(...issues);
      });
      await stage.finished(...issues);
    },
  },
  {
    title: "A comment waits for the live run",
    promise: "An issue never has two runs at once. The comment gets a run of its own, afterwards.",
    async play(stage) {
      let issue = "";
      await stage.whileAgentsWork(async () => {
        issue = await stage.createIssue("Tidy the settings page");
        await stage.working(issue);
        const body = "Please add a test, too.";
        stage.narrator.act("you", `comment on ${issue}: "${body}"`);
        await stage.client.createComment(issue, { body });
        await stage.reached("deferred", issue);
      });
      await stage.finished(issue);
    },
  },
  {
    title: "A runner is killed, and its work is recovered",
    promise: "A guard process kills its agent too, so the retry never works beside a survivor.",
    async play(stage) {
      let issue = "";
      await stage.whileAgentsWork(async () => {
        issue = await stage.createIssue("Migrate the database");
        await stage.working(issue);
        stage.narrator.act("you", `kill -9 ${stage.runner?.pid} (the runner), and start another`);
        await stage.runner?.kill();
        await stage.startRunner();
        await stage.reached("lost", issue);
      });
      await stage.finished(issue);
    },
  },
  {
    title: "The account runs out of quota",
    promise: "Nothing starts until the reset. Then one run probes, and each resumes its own issue.",
    async play(stage) {
      const issues: string[] = [];
      await stage.whileAgentsWork(async () => {
        for (const title of ["Export to CSV", "Translate emails"]) {
          issues.push(await stage.createIssue(title, { inWorktree: true }));
        }
        await stage.working(...issues);
        stage.narrator.act("provider", `"Usage limit reached. Resets in ${throttledForSeconds}s."`);
        stage.throttleUntil(Date.now() + throttledForSeconds * secondMs);
        await stage.reached("parked", ...issues);
      });
      issues.push(await stage.createIssue("Fix a typo"));
      await stage.finished(...issues);
    },
  },
  {
    title: "Two changes pass alone, and fail together",
    promise: "The merge queue tests the merged result. The later change goes back to its agent.",
    async play(stage) {
      const issues: string[] = [];
      await stage.whileAgentsWork(async () => {
        for (const title of Object.values(clashingTitles)) {
          const issue = await stage.createIssue(title, {
            inWorktree: true,
            project: demoNames.library,
          });
          stage.narrator.act("you", `file ${issue}: "${title}"`);
          issues.push(issue);
        }
        await stage.working(...issues);
      });
      await stage.merged(...issues);
    },
  },
];
