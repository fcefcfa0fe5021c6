import { type CliCommand, withConnection } from "../command.js";

export function register(program: CliCommand): void {
  const attach = program
    .command("attach")
    .summary("take over an issue's folder and its agent's session")
    .description(
      "Wait for the issue's live run, take the locks of the issue and its folder, and open the " +
        "agent's own session there. No run starts on either until you leave.",
    )
    .argument("<issue>", "an identifier such as APP-12, or a UUID")
    .option("--stop", "stop the live run instead of waiting for it")
    .option("--shell", "open a shell instead of the session");
  withConnection(attach)
    .examples("wakelock attach APP-12", "wakelock attach APP-12 --stop --shell")
    .action(async (name, options) => (await import("../attach/attach.js")).attach(name, options));
}
