import type { AccountView, GateView } from "../../model/operations.js";
import { fromNow, gateCause, shortId } from "../../model/phrases.js";
import { type Column, details } from "../layout.js";
import { bold, dim, joined, suggest, type Text } from "../text.js";
import { amounts, budgetWarning } from "./spend.js";
import { coloured } from "./words.js";

type GateRow = GateView & { readonly id: string; readonly model?: string };

function reopens({ state, reopensAt }: GateView): Text {
  return state === "closed" && reopensAt && fromNow(reopensAt);
}

/** The gates of the account and of its models that are not open. */
export function limitsOf(account: AccountView): GateRow[] {
  const models = account.models.map((gate) => ({ ...gate, id: account.id }));
  return [account, ...models].filter(({ state }) => state !== "open");
}

export const gateColumns: readonly Column<GateRow>[] = [
  { header: "ACCOUNT", cell: ({ id, model }) => [bold(id), model && ` (${model})`] },
  { header: "GATE", cell: ({ state }) => coloured(state) },
  { header: "CAUSE", cell: ({ reason }) => gateCause(reason) },
  { header: "REOPENS", cell: reopens },
  { header: "MESSAGE", cell: ({ message }) => message, shrinkTo: 16 },
];

function modelStates({ models }: AccountView): Text[] {
  return models.map(({ model, state }) => [model, " ", coloured(state)]);
}

export const accountColumns: readonly Column<AccountView>[] = [
  ...gateColumns.slice(0, -1),
  { header: "MODELS", cell: (account) => joined(modelStates(account), ", "), shrinkTo: 16 },
  {
    header: "COST",
    cell: ({ spend }) => spend && joined([amounts.cost(spend), budgetWarning(spend)], ", "),
  },
  { header: "AGENTS", cell: ({ agents }) => agents.map(({ id }) => id).join(", "), shrinkTo: 10 },
  ...gateColumns.slice(-1),
];

export function describeAccount(account: AccountView): Text {
  const { id, spend } = account;
  const when = reopens(account);
  const models = account.models.map((gate) => {
    const next = reopens(gate);
    return [`${gate.model}: `, coloured(gate.state), next && [", reopens ", next]];
  });
  const agents = account.agents.map((agent) => {
    const order = agent.accounts.map((each) => (each === id ? bold(each) : each));
    return [agent.id, order.length > 1 && [": ", joined(order, dim(", then "))]];
  });
  const isClosed = limitsOf(account).some(({ state }) => state === "closed");
  return details([
    ["Account", bold(id)],
    ["Gate", coloured(account.state)],
    ["Cause", gateCause(account.reason)],
    ["Message", account.message],
    ["Reopens", when && [when, ` (${account.reopensAt})`]],
    ["Probe", account.probeRunId && `run ${shortId(account.probeRunId)}`],
    ["Models", models.length > 0 && joined(models, "\n")],
    ["Agents", agents.length > 0 ? joined(agents, "\n") : dim("none")],
    ["Month's cost", spend && amounts.cost(spend)],
    ["Month's tokens", spend && amounts.tokens(spend)],
    ["Month's runs", spend && amounts.runs(spend)],
    ["Budget", spend && budgetWarning(spend)],
    ["To try now", isClosed && suggest(`wakelock account reopen ${id}`)],
  ]);
}
