import { type CliCommand, callsApi } from "../command.js";

const actions = () => import("../actions/token.js");

export function register(program: CliCommand): void {
  const token = program
    .command("token")
    .description("create, list and revoke tokens")
    .examples("wakelock token create ci --role operator");

  const create = token
    .command("create")
    .description("create a token, and print it once")
    .argument("<name>", "who uses it; its issues and comments bear this name")
    .option("--role <role>", "admin, operator, viewer or runner")
    .option("--environment <id>", "the environment that a runner token serves");
  callsApi(create)
    .examples(
      "wakelock token create ci --role operator",
      "wakelock token create build-box --role runner --environment local",
    )
    .action(async (name, options) => (await actions()).createToken(name, options));

  callsApi(token.command("list").alias("ls").description("list tokens"))
    .examples("wakelock token list")
    .action(async (options) => (await actions()).listTokens(options));

  const revoke = token.command("revoke").description("revoke a token");
  callsApi(revoke.argument("<token>", "its name, id or short id"))
    .examples("wakelock token revoke ci")
    .action(async (name, options) => (await actions()).revokeToken(name, options));
}
