import { type CliCommand, callsApi, configOption } from "../command.js";

export function register(program: CliCommand): void {
  const doctor = program
    .command("doctor")
    .summary("check this machine and the connection")
    .description(
      "Check git, the config, the agents' commands, the sandbox, secrets and the connection, " +
        "and say how to mend each. Exits with 1 if a check fails.",
    )
    .option(...configOption)
    .option("--environment <id>", "check only what this environment's runner needs");
  callsApi(doctor)
    .examples("wakelock doctor", "wakelock doctor --environment box")
    .action(async (options) => (await import("../actions/doctor.js")).runDoctor(options));
}
