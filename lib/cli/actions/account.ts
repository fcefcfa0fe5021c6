import type { ApiFlags } from "../command.js";
import { connect } from "../connect.js";
import { printList } from "../listing.js";
import { printResult } from "../output.js";
import { bold } from "../text.js";
import { accountColumns, describeAccount, limitsOf } from "../views/account.js";

export async function listAccounts(options: ApiFlags): Promise<void> {
  const client = await connect(options);
  const empty = "No accounts, since the config has no agents.";
  printList(options, await client.listAccounts(), accountColumns, empty);
}

export async function showAccount(name: string, options: ApiFlags): Promise<void> {
  const client = await connect(options);
  printResult(options, await client.getAccount(name), describeAccount);
}

export async function reopenAccount(name: string, options: ApiFlags): Promise<void> {
  const client = await connect(options);
  printResult(options, await client.reopenAccount(name), (account) => {
    const { id, changed } = account;
    if (limitsOf(account).length === 0)
      return ["Account ", bold(id), " is open already. Nothing changed."];
    const what =
      changed === false ? ["Account ", bold(id), " was reopened already"] : ["Reopened ", bold(id)];
    return [what, ". One probe run goes first, and then the rest."];
  });
}
