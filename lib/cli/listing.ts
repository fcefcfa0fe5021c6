import type { ListPage } from "../client/client.js";
import type { ListOptions } from "./command.js";
import { parseCount } from "./input.js";
import { type Column, table } from "./layout.js";
import { type JsonOption, note, print, printJson, warn } from "./output.js";
import { dim, type Text } from "./text.js";

/** Warns of the stored items that the API could not read and left out of its replies. */
export function warnOfUnreadable(...replies: Pick<ListPage<unknown>, "unreadable">[]): void {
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
  page: ListPage<T>,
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
