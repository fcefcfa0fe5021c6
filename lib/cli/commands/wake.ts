import { type CliCommand, canWait } from "../command.js";

export function register(program: CliCommand): void {
  const wake = program
    .command("wake")
    .summary("wake an agent")
    .description("Wake an agent. Without --issue, it takes the best issue of its inbox.")
    .argument("<agent>", "an agent of the config")
    .option("--issue <issue>", "the issue to work on")
    .option("--note <text>", "added to the prompt; - reads standard input")
    .option("--idempotency-key <key>", "the same key within 30 days gives the first wake");
  canWait(wake)
    .examples("wakelock wake lint --wait", 'wakelock wake coder --issue APP-12 --note "CI is red"')
    .action(async (agent, options) =>
      (await import("../actions/wake.js")).wakeAgent(agent, options),
    );
}
