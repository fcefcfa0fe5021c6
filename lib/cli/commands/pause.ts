import { Option } from "commander";
import { type CliCommand, callsApi } from "../command.js";

const descriptions = [
  ["pause", "keep new runs from starting"],
  ["resume", "lift a pause"],
] as const;

export function register(program: CliCommand): void {
  for (const [name, description] of descriptions) {
    const command = program
      .command(name)
      .description(description)
      .addOption(new Option("--agent <agent>", "only for this agent").conflicts("project"))
      .option("--project <name>", "only for this project");
    callsApi(command)
      .examples(`wakelock ${name}`, `wakelock ${name} --agent coder`)
      .action(async (options) => (await import("../actions/pause.js"))[name](options));
  }
}
