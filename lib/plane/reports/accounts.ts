/** Accounts as the API shows them: their gates, their spend and the agents that list them. */
import { accountListOf, accountsOf, type Config } from "../../model/config.js";
import { pick } from "../../model/fields.js";
import { type AccountView, GateView } from "../../model/operations.js";
import type { Gate } from "../../model/stored/resources.js";
import type { Tally } from "../../model/stored/spend.js";
import { monthOf, scopeOf, spendOf, talliesIn } from "../../rules/budgets.js";
import { initialGate, modelGateId, parseGateId } from "../../rules/gate.js";
import { loadAllGates } from "../accounts/gates.js";
import { readTallies } from "../accounts/totals.js";
import type { Plane } from "../ports/plane.js";
import { isoOrNull } from "../replies/views.js";
import { loadCurrent } from "../store/installation.js";
import { keyOf } from "../store/kind.js";
import { kinds } from "../store/kinds.js";
import { readMany, tryDecode, type Unreadable } from "../store/read.js";
import type { Transaction } from "../store/transaction.js";

function gateView(gate: Gate): GateView {
  const reopensAt = gate.state === "closed" ? isoOrNull(gate.dueAt) : null;
  return pick(GateView, { ...gate, reopensAt });
}

/** `limits` are models' gates, and `tallies` are this month's. Both may be of any account. */
function accountView(
  config: Config,
  gate: Gate,
  limits: readonly Gate[],
  tallies: readonly Tally[],
): AccountView {
  const { id } = gate;
  const scope = scopeOf.account(id);
  return {
    id,
    ...gateView(gate),
    models: limits.flatMap((limit) => {
      const { account, model } = parseGateId(limit.id);
      return account === id && model ? { model, ...gateView(limit) } : [];
    }),
    spend: spendOf(config, scope, talliesIn(scope, tallies)),
    agents: Object.keys(config.agents)
      .map((agent) => ({ id: agent, accounts: accountListOf(config, agent) }))
      .filter(({ accounts }) => accounts.includes(id)),
  };
}

export async function loadAccountView(tx: Transaction, account: string): Promise<AccountView> {
  const [{ config }, [gate, ...limits], tallies] = await Promise.all([
    loadCurrent(tx),
    loadAllGates(tx, account),
    readTallies(tx.plane, monthOf(tx.now), new Set()),
  ]);
  return accountView(config, gate, limits, tallies);
}

/** An account whose gate cannot be read is left out, since it is not known to be open. */
export async function readAccounts(
  plane: Plane,
  config: Config,
  unreadable: Unreadable,
  tallyRead = readTallies(plane, monthOf(plane.now()), unreadable),
): Promise<AccountView[]> {
  const accounts = accountsOf(config);
  const keys = accounts.map((id) => keyOf(kinds.gate, id));
  const [items, tallies] = await Promise.all([plane.table.getMany(keys), tallyRead]);
  const gates = accounts.flatMap((id, index) =>
    items[index] ? (tryDecode(kinds.gate.schema, items[index], unreadable) ?? []) : initialGate(id),
  );
  const ids = gates.flatMap(({ id, models = [] }) => models.map((model) => modelGateId(id, model)));
  const limits = await readMany(plane.table, kinds.gate, ids, unreadable);
  return gates.map((gate) => accountView(config, gate, limits, tallies));
}
