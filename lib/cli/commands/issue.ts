import { type CliCommand, callsApi, canWait, lists } from "../command.js";

const creating = () => import("../actions/issue-create.js");
const reading = () => import("../actions/issue-read.js");
const changing = () => import("../actions/issue-change.js");

const anIssue = "an identifier such as APP-12, or a UUID";
const ownIssue = `${anIssue}; inside a run, its own by default`;
const statuses = "backlog, todo, in_progress, in_review, blocked, done or cancelled";
const keyHelp = "with the same key, doing it again changes nothing";

export function register(program: CliCommand): void {
  const issue = program
    .command("issue")
    .description("create, read and change issues")
    .examples('wakelock issue create "Fix the login test" --wait', "wakelock issue show APP-12");
  registerCreate(issue);
  registerReads(issue);
  registerChanges(issue);
  registerControls(issue);
}

function withFields(command: CliCommand): CliCommand {
  return command
    .option("-d, --description <text>", "what to do; - reads standard input")
    .option("--description-file <file>", "read the description from a file")
    .option("-p, --project <name>", "the project")
    .option("--no-project", "no project")
    .option("-a, --assignee <agent>", "the agent that works on it")
    .option("--no-assignee", "no agent")
    .option("-s, --status <status>", statuses)
    .option("--priority <priority>", "critical, high, medium or low")
    .option("--model <model>", "the assignee runs with this model in place of its own")
    .option("--parent <issue>", "make it a child of this issue")
    .option("--blocked-by <issues>", "issues that must close first, with commas between", addIssues)
    .option("--workspace <mode>", "isolated, shared, reuse (the parent's) or inherit")
    .option("--concurrency <policy>", "of a shared folder: exclusive, auto, serialize or allow");
}

function addIssues(list: string, earlier: string[] | false | undefined): string[] {
  return [...(earlier || []), ...list.split(/[\s,]+/).filter(Boolean)];
}

function registerCreate(issue: CliCommand): void {
  const create = issue
    .command("create")
    .summary("create an issue and wake its assignee")
    .description(
      "Create an issue and wake its assignee. With only one agent, it is the assignee. " +
        "The project is the only one, or the one that this folder is in.",
    )
    .argument("<title>", "one line that says what to do");
  canWait(withFields(create).option("--idempotency-key <key>", keyHelp))
    .examples(
      'wakelock issue create "Fix the login test" --wait',
      'wakelock issue create "Add search" -a coder --description-file spec.md',
      'git diff | wakelock issue create "Review this" -a reviewer -d -',
      'wakelock issue create "Release" --blocked-by APP-12,APP-13 --priority high',
    )
    .action(async (title, options) => (await creating()).createIssue(title, options));
}

function registerReads(issue: CliCommand): void {
  const list = issue
    .command("list")
    .alias("ls")
    .description("list issues, newest first")
    .option("--search <words>", "only those with all these words in their identifier or title")
    .option("-s, --status <status>", statuses)
    .option("-p, --project <name>", "only this project's")
    .option("-a, --assignee <agent>", "only this agent's")
    .option("--parent <issue>", "only this issue's children");
  lists(list)
    .examples(
      "wakelock issue list --status in-review",
      'wakelock issue list --search "login test"',
      "wakelock issue list --all --json",
    )
    .action(async (options) => (await reading()).listIssues(options));

  const show = issue
    .command("show")
    .description("show an issue with its runs and comments")
    .argument("[issue]", ownIssue)
    .option("--all", "show every comment, not only the latest");
  callsApi(show)
    .examples("wakelock issue show APP-12")
    .action(async (name, options) => (await reading()).showIssue(name, options));
}

function registerChanges(issue: CliCommand): void {
  const update = issue
    .command("update")
    .description("change one issue or several")
    .argument("[issues...]", ownIssue)
    .option("--title <title>", "the title");
  withFields(update)
    .option("--no-model", "the assignee's own model")
    .option("--no-parent", "no parent")
    .option("--no-blocked-by", "no blockers")
    .option("--pull-request-url <url>", "the pull request that holds its work");
  callsApi(update)
    .examples(
      "wakelock issue update APP-12 APP-13 --status done",
      "wakelock issue update APP-12 --assignee reviewer --priority high",
    )
    .action(async (names, options) => (await changing()).updateIssues(names, options));

  const comment = issue
    .command("comment")
    .description("comment, and wake the assignee and each @agent")
    .argument("[issue]", ownIssue)
    .argument("[body]", "the comment; - reads standard input")
    .option("-F, --file <file>", "read the comment from a file")
    .option("--interrupt", "stop the live run, and resume its session with this comment")
    .option("--idempotency-key <key>", keyHelp);
  canWait(comment)
    .examples(
      'wakelock issue comment APP-12 "Keep the old endpoint too" --wait',
      'wakelock issue comment APP-12 "Wrong branch, use main" --interrupt',
      "npm test 2>&1 | tail -50 | wakelock issue comment APP-12 -",
      'wakelock issue comment APP-12 -- "- a body that starts with a dash"',
    )
    .action(async (name, body, options) => (await changing()).commentOnIssue(name, body, options));
}

function registerControls(issue: CliCommand): void {
  const retry = issue
    .command("retry")
    .description("clear a notice, and wake the agent that failed or else the assignee")
    .argument("<issue>", anIssue)
    .option("--fresh", "drop the agent's session, so that the run starts a new one");
  canWait(retry)
    .examples("wakelock issue retry APP-12 --wait", "wakelock issue retry APP-12 --fresh")
    .action(async (name, options) => (await changing()).retryIssue(name, options));

  const hold = issue
    .command("hold")
    .description("keep an issue and its descendants from starting")
    .argument("<issue>", anIssue)
    .option("--reason <text>", "why, for whoever finds it waiting");
  callsApi(hold)
    .examples('wakelock issue hold APP-12 --reason "Release freeze"')
    .action(async (name, options) => (await changing()).holdIssue(name, options));

  callsApi(issue.command("release").description("lift a hold").argument("<issue>", anIssue))
    .examples("wakelock issue release APP-12")
    .action(async (name, options) => (await changing()).releaseIssue(name, options));
}
