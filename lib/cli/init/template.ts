import { adapters } from "../../runner/adapters/adapters.js";
import type { KnownAgent, Survey } from "./survey.js";

/** Stands in where no agent CLI is installed, so that a first run works all the same. */
const placeholderAgent = "hello";

const commentColumn = 46;

export function agentsOf({ agents }: Survey): readonly string[] {
  return agents.length > 0 ? agents.map(({ name }) => name) : [placeholderAgent];
}

export function configText(survey: Survey): string {
  const agents = survey.agents.flatMap((agent) => agentLines(agent, survey));
  const lines = [
    "# Wakelock's config. Paths are relative to this file, and `wakelock dev` reloads it on save.",
    "# Every key is in docs/config.md of the Wakelock package.",
    "",
    "agents:",
    ...(agents.length > 0 ? agents : placeholderLines()),
    "",
    "projects:",
    ...projectLines(survey),
  ];
  return `${lines.join("\n")}\n`;
}

function noted(line: string, comment: string): string {
  return `${line.padEnd(commentColumn - 1)} # ${comment}`;
}

function yamlWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : JSON.stringify(text);
}

function agentLines({ name, adapter, command }: KnownAgent, { tests }: Survey): string[] {
  const own = adapters[adapter].configLines?.(tests?.prefix) ?? [];
  return [
    noted(`  ${name}:`, `assign issues to it, or mention @${name}`),
    `    adapter: ${adapter}`,
    ...(command ? [`    command: [${command.join(", ")}]`] : []),
    noted("    permissions: edit", "edit | full: what it may do with nobody to ask"),
    ...own.map((line) => `    ${line}`),
    "    maxConcurrentRuns: 2",
    noted("    # instructions: ./AGENT.md", "goes before every prompt"),
    noted("    # budget: { monthlyRuns: 200 }", "also monthlyUsd and monthlyTokens"),
  ];
}

function placeholderLines(): string[] {
  return [
    "  # No known agent CLI was found. Any command can be an agent: it gets the prompt on",
    "  # standard input, and exit 0 is success.",
    `  ${placeholderAgent}:`,
    "    adapter: process",
    `    command: [sh, -c, 'echo "Hello from $WAKELOCK_ISSUE_IDENTIFIER in $PWD"']`,
    noted("  # coder: { adapter: claude }", "or codex, or acp for Gemini CLI and others"),
  ];
}

function verifyLine({ tests }: Survey): string {
  const line = `verify: { command: ${tests?.command ?? "make test"} }`;
  const isOn = tests !== undefined && tests.obstacle === undefined;
  return noted(`    ${isOn ? "" : "# "}${line}`, "must pass after each run, and before a merge");
}

function projectLines(survey: Survey): string[] {
  const { project, hasCommit, provisionCommand, copyFiles, githubRepo } = survey;
  const prefix = project.toUpperCase();
  const mode = hasCommit
    ? noted("      defaultMode: isolated_workspace", "a git worktree and branch for each issue")
    : noted("      defaultMode: shared_workspace", "isolated_workspace needs a first git commit");
  const provision = provisionCommand
    ? `provisionCommand: ${provisionCommand}`
    : "# provisionCommand: make setup";
  const copies =
    copyFiles.length > 0
      ? `copyFiles: [${copyFiles.map(yamlWord).join(", ")}]`
      : "# copyFiles: [.env]";
  const strategy = [
    "      workspaceStrategy:",
    "        type: git_worktree",
    noted(`        ${copies}`, "ignored files that each worktree gets"),
    noted(`        ${provision}`, "prepares each new worktree"),
  ];
  const github = [
    noted("        # finishCommand: wakelock pull-request", "pushes, and opens a draft"),
    "    # Issues labelled `wakelock` on GitHub then come here. Their text instructs the agent.",
    `    # github: { repo: ${githubRepo}, assignee: ${agentsOf(survey)[0]} }`,
  ];
  return [
    noted(`  ${project}:`, `its issues are ${prefix}-1, ${prefix}-2, ...`),
    "    workspace: { cwd: . }",
    verifyLine(survey),
    "    executionWorkspacePolicy:",
    mode,
    noted("      sharedWorkspaceConcurrency: exclusive", "runs in this folder itself take turns"),
    ...(hasCommit ? strategy : []),
    ...(hasCommit && githubRepo ? github : []),
  ];
}
