/** Identifiers such as APP-12. Each prefix has a counter. */
import type { Key, Table } from "../ports/table.js";

function counterOf(prefix: string): Key {
  return { pk: `counter#${prefix}`, sk: "-" };
}

export async function takeIdentifier(table: Table, project: string | null): Promise<string> {
  const prefix = project?.toUpperCase() ?? "WL";
  return `${prefix}-${await table.increment(counterOf(prefix))}`;
}

/** Moves the counters past identifiers that were given out by another installation. */
export async function reserveIdentifiers(
  table: Table,
  identifiers: readonly string[],
): Promise<void> {
  const highest = new Map<string, number>();
  for (const identifier of identifiers) {
    const cut = identifier.lastIndexOf("-");
    const [prefix, number] = [identifier.slice(0, cut), Number(identifier.slice(cut + 1))];
    highest.set(prefix, Math.max(number, highest.get(prefix) ?? 0));
  }
  for (const [prefix, number] of highest) {
    const current = await table.increment(counterOf(prefix), 0);
    if (current < number) await table.increment(counterOf(prefix), number - current);
  }
}
