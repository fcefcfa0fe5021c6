import { limits } from "../model/limits.js";
import type { ListOptions } from "./command.js";
import { parseCount } from "./input.js";
import { type Column, table } from "./layout.js";
import { type JsonOption, note, print, printJson, warn } from "./output.js";
import { dim, type Text } from "./text.js";

export interface Page<T> {
  readonly items: T[];
  readonly nextCursor: string | null;
  readonly unreadable?: string[];
}

type List<T> = (query: { cursor: string | undefined; limit: number }) => Promise<Page<T>>;

/** Up to `count` items. The cursor is the API's own, so a script can go on from it. */
export async function collect<T>(list: List<T>, count = Infinity): Promise<Page<T>> {
  const items: T[] = [];
  const unreadable = new Set<string>();
  let cursor: string | undefined;
  do {
    const page = await list({ cursor, limit: Math.min(count - items.length, limits.pageSize) });
    items.push(...page.items);
    for (const problem of page.unreadable ?? []) unreadable.add(problem);
    cursor = page.nextCursor ?? undefined;
  } while (cursor !== undefined && items.length < count);
  return {
    items,
    nextCursor: cursor ?? null,
    ...(unreadable.size > 0 && { unreadable: [...unreadable] }),
  };
}

/** Names the stored items that the replies left out. */
export function warnOfUnreadable(...replies: Pick<Page<unknown>, "unreadable">[]): void {
  for (const problem of new Set(replies.flatMap(({ unreadable = [] }) => unreadable))) {
    warn("Left out: ", problem);
  }
}

export function countOf(options: ListOptions): number {
  return options.all ? Infinity : parseCount("--limit", options.limit);
}

/** A table, or `empty` if it would have no rows. With `--json`, the page as the API shapes it. */
export function printList<T>(
  options: JsonOption,
  page: Page<T>,
  columns: readonly Column<T>[],
  empty: Text,
): void {
  if (options.json) printJson(page);
  else if (page.items.length === 0) note(empty);
  else print(table(page.items, columns));
  warnOfUnreadable(page);
  if (page.nextCursor && !options.json) {
    note(dim(`These are the first ${page.items.length}. Add --all for the rest.`));
  }
}
