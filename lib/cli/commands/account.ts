import type { Command } from "commander";
import { callsApi, examples } from "../command.js";

const actions = () => import("../actions/account.js");

export function register(program: Command): void {
  const account = program
    .command("account")
    .description("read and reopen quota gates")
    .addHelpText("after", examples("wakelock account list"));

  callsApi(account.command("list").alias("ls").description("list accounts and their gates"))
    .addHelpText("after", examples("wakelock account list"))
    .action(async (options) => (await actions()).listAccounts(options));

  callsApi(account.command("show <account>").description("show a gate, and why it is closed"))
    .addHelpText("after", examples("wakelock account show claude-local"))
    .action(async (name, options) => (await actions()).showAccount(name, options));

  callsApi(account.command("reopen <account>").description("reopen a gate; a probe run goes first"))
    .addHelpText("after", examples("wakelock account reopen claude-local"))
    .action(async (name, options) => (await actions()).reopenAccount(name, options));
}
