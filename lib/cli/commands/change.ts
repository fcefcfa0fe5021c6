import { type CliCommand, callsApi, timeoutOption } from "../command.js";

const ownIssue = "an identifier such as APP-12, or a UUID; inside a run, its own by default";
const headOption = ["--head <commit>", "refuse unless this commit is the branch's head"] as const;

export function register(program: CliCommand): void {
  registerDiff(program);
  registerReview(program);
  registerMerge(program);
}

function registerDiff(program: CliCommand): void {
  const diff = program
    .command("diff")
    .summary("show an issue's change")
    .description("Show an issue's diff from the merge base, as its last run left it.")
    .argument("[issue]", ownIssue)
    .option("--stat", "list the commits and files instead");
  callsApi(diff)
    .examples("wakelock diff APP-12", "wakelock diff APP-12 --stat", "wakelock diff APP-12 | less")
    .action(async (name, options) => (await import("../actions/diff.js")).showDiff(name, options));
}

function registerReview(program: CliCommand): void {
  const review = program
    .command("review")
    .description("approve a change, or request changes to it")
    .examples("wakelock review approve APP-12", 'wakelock review request-changes APP-12 "Test it"');
  const verdicts = [
    ["approve", "approve", "approve the branch's head", "--head 1a2b3c4d"],
    ["request-changes", "request_changes", "send it back to the assignee", '"Test the timeout"'],
  ] as const;
  for (const [name, verdict, description, example] of verdicts) {
    const command = review
      .command(name)
      .description(description)
      .argument("[issue]", ownIssue)
      .argument("[body]", "the review; - reads standard input")
      .option("-F, --file <file>", "read the review from a file")
      .option(...headOption);
    callsApi(command)
      .examples(`wakelock review ${name} APP-12 ${example}`)
      .action(async (first, second, options) =>
        (await import("../actions/review.js")).reviewChange(verdict, first, second, options),
      );
  }
}

function registerMerge(program: CliCommand): void {
  const merge = program
    .command("merge")
    .summary("merge issues' changes into their target branch")
    .description("Queue each issue's change to be merged, in the order given.")
    .argument("<issues...>", "identifiers such as APP-12, or UUIDs")
    .option("--auto", "also merge later commits, once they pass verify and review")
    .option(...headOption)
    .option("-w, --wait", "wait for the merges, and exit with 0 only if all were merged")
    .addOption(timeoutOption());
  callsApi(merge)
    .examples("wakelock merge APP-12 --wait", "wakelock merge APP-12 APP-13 APP-14 --auto")
    .action(async (names, options) =>
      (await import("../actions/merge.js")).mergeIssues(names, options),
    );
}
