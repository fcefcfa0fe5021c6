import { type CliCommand, callsApi } from "../command.js";

const actions = () => import("../actions/dlq.js");

const queueOption = ["--queue <queue>", "only wake, claim or recovery"] as const;

export function register(program: CliCommand): void {
  const dlq = program
    .command("dlq")
    .description("list and redrive dead letters")
    .examples("wakelock dlq list");

  const list = dlq.command("list").alias("ls").description("list dead letters, with their reasons");
  callsApi(list.option(...queueOption))
    .examples("wakelock dlq list")
    .action(async (options) => (await actions()).listDeadLetters(options));

  const redrive = dlq.command("redrive").description("send dead letters back to their queues");
  callsApi(redrive.option(...queueOption))
    .examples("wakelock dlq redrive --queue wake")
    .action(async (options) => (await actions()).redriveDeadLetters(options));
}
