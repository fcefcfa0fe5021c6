import { type Command, Option } from "commander";
import { callsApi, examples } from "../command.js";

const descriptions = [
  ["pause", "keep new runs from starting"],
  ["resume", "lift a pause"],
] as const;

export function register(program: Command): void {
  for (const [name, description] of descriptions) {
    const command = program
      .command(name)
      .description(description)
      .addOption(new Option("--agent <agent>", "only for this agent").conflicts("project"))
      .option("--project <name>", "only for this project");
    callsApi(command)
      .addHelpText("after", examples(`wakelock ${name}`, `wakelock ${name} --agent coder`))
      .action(async (options) => (await import("../actions/pause.js"))[name](options));
  }
}
