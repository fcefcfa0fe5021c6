import { InvalidArgumentError, Option } from "commander";
import { type CliCommand, configOption } from "../command.js";
import { defaultPort } from "../dev/defaults.js";
import type { DevOptions } from "../dev/serve.js";

const highestPort = 65_535;

export function register(program: CliCommand): void {
  program
    .command("dev")
    .summary("run the control plane and its runners on this machine")
    .description(
      "Runs the control plane, a runner for each environment and the dashboard, in one process. " +
        "It reloads the config when that changes. Ctrl-C lets live runs end; a second stops them.",
    )
    .option(...configOption)
    .option(
      "--data <dir>",
      "where the store, secrets and worktrees go (default: a folder in ~/.local/state/wakelock)",
    )
    .option("--port <number>", `0 picks a free one (default: ${defaultPort}, if free)`, parsePort)
    .option("--no-runner", "start no runner; `wakelock runner` can serve it instead")
    .option("--aws-endpoint <url>", "use DynamoDB and SQS there, as in LocalStack", parseEndpoint)
    .option("--aws-name <name>", "starts the names of the table and queues (default: wakelock)")
    .addOption(
      new Option("--seed-from <dir>", "start as a copy of another instance").conflicts(
        "awsEndpoint",
      ),
    )
    .examples(
      "wakelock dev",
      "wakelock dev --aws-endpoint http://localhost:4566",
      "cd ../app-experiment && wakelock dev --seed-from ../app",
    )
    .action(async (options: DevOptions) => {
      const { keepHeapSmall } = await import("../dev/small-heap.js");
      keepHeapSmall();
      const { serve } = await import("../dev/serve.js");
      await serve(options);
    });
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= highestPort) return Number(text);
  throw new InvalidArgumentError(`A port is a number from 0 to ${highestPort}.`);
}

function parseEndpoint(text: string): string {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError("It must be a URL, such as http://localhost:4566.");
}
