import type { AccountView } from "../../model/operations.js";
import { fromNow, shortId } from "../../model/phrases.js";
import { type Column, details } from "../layout.js";
import { bold, suggest, type Text } from "../text.js";
import { coloured } from "./words.js";

function causeOf({ reason }: AccountView): string | null {
  if (reason === "provider_auth_failed") return "login failed";
  return reason === "provider_quota_exhausted" ? "out of quota" : reason;
}

function reopens({ state, reopensAt }: AccountView): Text {
  return state === "closed" && reopensAt && fromNow(reopensAt);
}

export const accountColumns: readonly Column<AccountView>[] = [
  { header: "ACCOUNT", cell: (account) => bold(account.id) },
  { header: "GATE", cell: (account) => coloured(account.state) },
  { header: "CAUSE", cell: causeOf },
  { header: "REOPENS", cell: reopens },
  { header: "MESSAGE", cell: (account) => account.message, shrinkTo: 16 },
];

export function describeAccount(account: AccountView): Text {
  const when = reopens(account);
  return details([
    ["Account", bold(account.id)],
    ["Gate", coloured(account.state)],
    ["Cause", causeOf(account)],
    ["Message", account.message],
    ["Reopens", when && [when, ` (${account.reopensAt})`]],
    ["Probe", account.probeRunId && `run ${shortId(account.probeRunId)}`],
    ["To try now", account.state === "closed" && suggest(`wakelock account reopen ${account.id}`)],
  ]);
}
