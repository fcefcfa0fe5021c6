import { type CliCommand, jsonOption } from "../command.js";

const actions = () => import("../actions/secret.js");

export function register(program: CliCommand): void {
  const secret = program
    .command("secret")
    .description("keep secrets for the agents that run on this machine")
    .examples("wakelock secret set GH_TOKEN", "wakelock secret list");
  const subcommand = (usage: string, description: string): CliCommand =>
    secret
      .command(usage)
      .description(description)
      .option("--data <dir>", "the data directory of the runner, or of `wakelock dev`")
      .option(...jsonOption);

  subcommand("set <name>", "set a secret, typed unseen or read from standard input")
    .examples("wakelock secret set NPM_TOKEN", "gh auth token | wakelock secret set GH_TOKEN")
    .action(async (name, options) => (await actions()).setSecret(name, options));
  subcommand("list", "list the secrets' names")
    .alias("ls")
    .examples("wakelock secret list --data /var/lib/wakelock")
    .action(async (options) => (await actions()).listSecrets(options));
  subcommand("rm <name>", "remove a secret")
    .alias("remove")
    .examples("wakelock secret rm NPM_TOKEN")
    .action(async (name, options) => (await actions()).removeSecret(name, options));
}
