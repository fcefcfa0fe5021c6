import type { AccountView } from "../../model/operations.js";
import { fromNow, gateCause, shortId } from "../../model/phrases.js";
import { type Column, details } from "../layout.js";
import { bold, suggest, type Text } from "../text.js";
import { coloured } from "./words.js";

function reopens({ state, reopensAt }: AccountView): Text {
  return state === "closed" && reopensAt && fromNow(reopensAt);
}

export const accountColumns: readonly Column<AccountView>[] = [
  { header: "ACCOUNT", cell: (account) => bold(account.id) },
  { header: "GATE", cell: (account) => coloured(account.state) },
  { header: "CAUSE", cell: ({ reason }) => gateCause(reason) },
  { header: "REOPENS", cell: reopens },
  { header: "MESSAGE", cell: (account) => account.message, shrinkTo: 16 },
];

export function describeAccount(account: AccountView): Text {
  const when = reopens(account);
  return details([
    ["Account", bold(account.id)],
    ["Gate", coloured(account.state)],
    ["Cause", gateCause(account.reason)],
    ["Message", account.message],
    ["Reopens", when && [when, ` (${account.reopensAt})`]],
    ["Probe", account.probeRunId && `run ${shortId(account.probeRunId)}`],
    ["To try now", account.state === "closed" && suggest(`wakelock account reopen ${account.id}`)],
  ]);
}
