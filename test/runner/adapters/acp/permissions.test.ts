import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import type { Agent } from "../../../../lib/model/config.js";
import { isAllowed } from "../../../../lib/runner/adapters/acp/permissions.js";
import { ToolCall } from "../../../../lib/runner/adapters/acp/updates.js";
import { scratchDirectory } from "../../../support/scratch.js";
import { specOf } from "../invoke.js";

/** ROOT/repo is the workspace, whose `out` is a link to ROOT. ROOT/run has the context file. */
function allows(call: object, agent: Partial<Agent> = {}) {
  const root = scratchDirectory();
  const cwd = join(root, "repo");
  mkdirSync(cwd);
  symlinkSync(root, join(cwd, "out"));
  const fields = JSON.parse(JSON.stringify(call).replaceAll("ROOT", root));
  const scope = { spec: specOf("acp", { cwd, agent }), resultFile: join(root, "run/result.json") };
  return isAllowed(ToolCall.parse({ toolCallId: "1", ...fields }), scope);
}

const running = (command: string | string[]) => ({
  kind: "execute",
  title: "ls",
  rawInput: { command },
});
const at = (kind: string, ...paths: string[]) => ({
  kind,
  locations: paths.map((path) => ({ path })),
});

it.each([
  "git add -A && git commit -m 'Fix $(this); and `that`'",
  'git commit -m "Two\nlines, \\"quoted\\", in café"',
  'cat "$WAKELOCK_CONTEXT_FILE" | head -5; ls *.ts 2>/dev/null\n',
  'cd "ROOT/repo/src" && git diff HEAD~1 2>&1 || git status ',
  "wakelock issue comment APP-1 'It'\\''s done'",
])("edit allows %j", (line) => expect(allows(running(line))).toBe(true));

it.each([
  "",
  "npm test",
  "git push",
  "git -c core.pager=x log",
  "git addition",
  "PATH=. git status",
  "git status; make",
  "git status\nmake",
  "git status & make",
  "git status | sh",
  "git status # '\nmake\n'",
  "git commit -m $(make)",
  'git commit -m "$(make)"',
  'git commit -m "`make`"',
  "git commit -m $'\\'' ; make ; echo \\'",
  "git commit -m 'unclosed",
  "cat <(make)",
  "echo x > file",
  "echo x >/dev/nullable",
  "cd .. && git commit",
  "cd out && git commit",
  "cd $HOME && git commit",
  "cd - && git commit",
  "cd && git commit",
])("edit denies %j", (line) => expect(allows(running(line))).toBe(false));

it("a command may be a list of arguments, or only a title", () => {
  const calls = [
    running(["git", "commit", "-m", "a; make"]),
    running(["/bin/bash", "-lc", "git status"]),
    { kind: "execute", title: "git status" },
    running(["bash", "-c", "make"]),
  ];
  expect(calls.map((call) => allows(call))).toEqual([true, true, true, false]);
});

// biome-ignore format: a table
it.each([
  ["a new file in the workspace", at("edit", "ROOT/repo/new/a.txt", ".gitignore"), true],
  ["the context file's folder", at("other", "ROOT/run"), true],
  ["an edit that names no file", at("edit"), true],
  ["a folder whose name starts alike", at("edit", "ROOT/repo-2/a"), false],
  ["a move out of the workspace", at("move", "a", "../a"), false],
  ["a link out of the workspace", at("edit", "out/a"), false],
  ["the parent of a link", at("edit", "out/../a"), false],
  ["the home", at("read", "~/notes"), false],
  ["git's own files", at("edit", ".git/hooks/pre-commit"), false],
  ["a diff of a file elsewhere", { kind: "edit", content: [{ type: "diff", path: "ROOT/a" }] }, false],
  ["a command in another folder", { ...at("execute", "ROOT"), title: "git commit" }, false],
  ["a fetch", at("fetch"), false],
  ["a change of mode", at("switch_mode"), false],
  ["a call of no kind", {}, false],
])("under edit, %s", (_, call, expected) => expect(allows(call)).toBe(expected));

it("allow and full widen it", () => {
  const agent = { allow: { commands: ["npm test"], tools: ["fetch" as const] } };
  const calls = [
    running("npm test -- a"),
    at("fetch"),
    running("npm publish"),
    at("edit", "ROOT/a"),
  ];
  expect(calls.map((call) => allows(call, agent))).toEqual([true, true, false, false]);
  expect(calls.map((call) => allows(call, { permissions: "full" }))).not.toContain(false);
});
