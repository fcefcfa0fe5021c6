import { type CliCommand, callsApi, lists } from "../command.js";

const actions = () => import("../actions/run.js");

const aRun = "its id, or the short id that lists show";

export function register(program: CliCommand): void {
  const run = program
    .command("run")
    .description("list, show and cancel runs")
    .examples("wakelock run list --issue APP-12");

  const list = run
    .command("list")
    .alias("ls")
    .description("list runs, newest first")
    .option("--issue <issue>", "only this issue's")
    .option("--agent <agent>", "only this agent's")
    .option(
      "-s, --status <status>",
      "queued, deferred, claimed, running, succeeded, failed, timed_out, cancelled, lost or parked",
    );
  lists(list)
    .examples("wakelock run list --issue APP-12", "wakelock run list --status failed")
    .action(async (options) => (await actions()).listRuns(options));

  const show = run
    .command("show")
    .description("show a run and its events")
    .argument("[run]", `${aRun}; inside a run, itself by default`);
  callsApi(show)
    .examples("wakelock run show 3f9c2a71")
    .action(async (name, options) => (await actions()).showRun(name, options));

  callsApi(
    run.command("cancel").description("cancel a waiting or live run").argument("<run>", aRun),
  )
    .examples("wakelock run cancel 3f9c2a71")
    .action(async (name, options) => (await actions()).cancelRun(name, options));
}
