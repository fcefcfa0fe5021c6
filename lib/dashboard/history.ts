/** What Back and Forward restore: how much of a list was shown, and the scroll position. */
import { useState } from "preact/hooks";
import { newKey } from "./live.js";

function remember(name: string, value: unknown): void {
  history.replaceState({ ...history.state, [name]: value }, "");
}

export function readHistoryState<T>(name: string, initial: T): T {
  return history.state?.[name] ?? initial;
}

/** State that belongs to the current entry of the browser's history. */
export function useHistoryState<T>(name: string, initial: T): [T, (value: T) => void] {
  const [, setChanges] = useState(0);
  const set = (value: T): void => {
    remember(name, value);
    setChanges((count) => count + 1);
  };
  return [readHistoryState(name, initial), set];
}

/** Returns to a page's scroll position as its content arrives, until the reader scrolls. */
export function restoreScrollPositions(): void {
  const positions = new Map<string, number>();
  const enter = (): string => {
    if (!history.state?.entry) remember("entry", newKey());
    return history.state.entry;
  };
  const pathOf = (url: string): string | undefined => new URL(url).hash.split("?")[0];
  let entry = enter();
  let wanted: number | undefined;

  history.scrollRestoration = "manual";
  addEventListener("hashchange", ({ oldURL, newURL }) => {
    positions.set(entry, wanted ?? scrollY);
    entry = enter();
    wanted = positions.get(entry);
    if (wanted !== undefined || pathOf(oldURL) !== pathOf(newURL)) scrollTo(0, wanted ?? 0);
  });
  new ResizeObserver(() => {
    if (wanted !== undefined) scrollTo(0, wanted);
  }).observe(document.body);
  for (const input of ["wheel", "pointerdown", "keydown"]) {
    addEventListener(input, () => {
      wanted = undefined;
    });
  }
}
