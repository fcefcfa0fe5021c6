import { type CliCommand, callsApi } from "../command.js";

const actions = () => import("../actions/account.js");

export function register(program: CliCommand): void {
  const account = program
    .command("account")
    .description("read accounts, and reopen their quota gates")
    .examples("wakelock account list");

  callsApi(
    account.command("list").alias("ls").description("list accounts, with their gates and spend"),
  )
    .examples("wakelock account list")
    .action(async (options) => (await actions()).listAccounts(options));

  callsApi(
    account.command("show <account>").description("show an account's gates, spend and agents"),
  )
    .examples("wakelock account show claude-local")
    .action(async (name, options) => (await actions()).showAccount(name, options));

  callsApi(
    account.command("reopen <account>").description("reopen its gates; a probe run goes first"),
  )
    .examples("wakelock account reopen claude-local")
    .action(async (name, options) => (await actions()).reopenAccount(name, options));
}
