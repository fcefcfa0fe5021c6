/** Typed text. It is kept in this browser, under the token's name, until it is sent or discarded. */
import { useEffect, useState } from "preact/hooks";
import * as z from "zod";
import { newKey } from "./live.js";
import { useUser } from "./user.js";

const Stored = z.object({ value: z.unknown(), revision: z.string() });
type Stored = z.infer<typeof Stored>;

export interface Draft<T> {
  readonly value: T;
  /** It changes with the value, so as an idempotency key it makes a second try of one text a replay. */
  readonly revision: string;
  /** `change` gets the newest value, and still works after its component has gone. */
  update(change: (value: T) => T): void;
}

/** Also holds what did not fit the browser's storage. */
const loaded = new Map<string, Stored>();
const listeners = new Set<(key: string) => void>();

addEventListener("storage", ({ key }) => {
  if (key !== null && loaded.delete(key)) for (const listener of listeners) listener(key);
});

function read(key: string): Stored {
  let stored = loaded.get(key);
  try {
    stored ??= Stored.parse(JSON.parse(localStorage.getItem(key) ?? ""));
  } catch {
    stored = { value: {}, revision: newKey() };
  }
  loaded.set(key, stored);
  return stored;
}

function write(key: string, value: unknown, isEmpty: boolean): void {
  const stored = { value, revision: newKey() };
  loaded.set(key, stored);
  try {
    if (isEmpty) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(stored));
  } catch {
    // The storage is full, so the draft lasts only as long as this page. Ask before leaving it.
    addEventListener("beforeunload", askToStay);
  }
  for (const listener of listeners) listener(key);
}

function askToStay(event: Event): void {
  event.preventDefault();
}

function usePrefix(): string {
  return `wakelock.draft.${useUser().name}.`;
}

/** For a draft that another page is to open. */
export function useDraftWriter(): (name: string, value: unknown) => void {
  const prefix = usePrefix();
  return (name, value) => write(prefix + name, value, false);
}

/** Every field of `schema` has a default, and those together are the empty draft. */
export function useDraft<T>(name: string, schema: z.ZodType<T>): Draft<T> {
  const key = usePrefix() + name;
  const [, setChanges] = useState(0);
  useEffect(() => {
    const listener = (changed: string): void => {
      if (changed === key) setChanges((count) => count + 1);
    };
    listeners.add(listener);
    listener(key);
    return () => void listeners.delete(listener);
  }, [key]);

  const empty = schema.parse({});
  const current = (): T => schema.safeParse(read(key).value).data ?? empty;
  return {
    value: current(),
    revision: read(key).revision,
    update(change) {
      const value = change(current());
      write(key, value, JSON.stringify(value) === JSON.stringify(empty));
    },
  };
}

/** What is left of a text once `sent` has been saved: whatever was typed while it was on its way. */
export function unsent(text: string, sent: string): string {
  return text.startsWith(sent) ? text.slice(sent.length).trimStart() : text;
}
