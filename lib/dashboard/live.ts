/** Hooks that poll the API and send changes to it. */

import { useEffect, useRef, useState } from "preact/hooks";
import type { Client } from "../client/client.js";
import { ApiError } from "../client/transport.js";
import { messageOf } from "../model/fields.js";
import { useUser } from "./user.js";

const defaultEveryMs = 2_000;
/** The wait after a poll that failed. A refusal is less likely to pass than an outage. */
export const retryMs = { outage: 3_000, refusal: 30_000 };

export interface Live<T> {
  /** The last successful result. It is kept while later polls fail. */
  readonly data: T | undefined;
  readonly error: string | undefined;
  /** Polls now. It resolves when that poll has ended, however it ended. */
  refresh(): Promise<void>;
}

/** For `useLive`: load until it has succeeded once. */
export const once = (): undefined => undefined;

export function isOutage(error: unknown): boolean {
  return error instanceof ApiError && error.retryable;
}

/** Polls `load` while the tab is visible. A new `key` discards the earlier result. */
export function useLive<T>(
  key: string,
  load: (client: Client, previous: T | undefined) => Promise<T>,
  everyMs: (data: T) => number | undefined = () => defaultEveryMs,
): Live<T> {
  const { client } = useUser();
  const [state, setState] = useState<{ key: string; data?: T; error?: string }>({ key });
  const latest = useRef({ load, everyMs });
  latest.current = { load, everyMs };
  const pollNow = useRef<() => Promise<void>>(undefined);

  useEffect(() => {
    let data: T | undefined;
    let [polls, timer, isDue] = [0, 0, false];

    async function poll(): Promise<void> {
      clearTimeout(timer);
      isDue = false;
      // Only the newest poll counts, so that an answer from before a change cannot undo it on screen.
      const number = ++polls;
      try {
        const loaded = await latest.current.load(client, data);
        if (number !== polls) return;
        data = loaded;
        setState({ key, data });
        again(latest.current.everyMs(data));
      } catch (error) {
        if (number !== polls) return;
        setState({ key, data, error: messageOf(error) });
        again(isOutage(error) ? retryMs.outage : retryMs.refusal);
      }
    }
    function again(ms: number | undefined): void {
      if (ms === undefined) return;
      timer = window.setTimeout(() => {
        isDue = true;
        pollIfDue();
      }, ms);
    }
    function pollIfDue(): void {
      if (isDue && !document.hidden) void poll();
    }

    pollNow.current = poll;
    document.addEventListener("visibilitychange", pollIfDue);
    void poll();
    return () => {
      polls++;
      pollNow.current = undefined;
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", pollIfDue);
    };
  }, [client, key]);

  const { data, error } = state.key === key ? state : { data: undefined, error: undefined };
  return { data, error, refresh: async () => pollNow.current?.() };
}

export interface Mutation {
  readonly busy: boolean;
  readonly error: string | undefined;
  /** `work` must be safe to repeat, since the error for a lost reply invites that. */
  run(work: (client: Client) => Promise<unknown>): Promise<void>;
  clearError(): void;
}

/** Runs one change at a time, and keeps its error for display. */
export function useMutation(): Mutation {
  const { client } = useUser();
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  // State would be read as it was at the last render, which a second click can come before.
  const isRunning = useRef(false);
  async function run(work: (client: Client) => Promise<unknown>): Promise<void> {
    if (isRunning.current) return;
    isRunning.current = true;
    setBusy(true);
    setError(undefined);
    try {
      await work(client);
    } catch (cause) {
      setError(describeFailure(cause));
    }
    isRunning.current = false;
    setBusy(false);
  }
  return { busy, error, run, clearError: () => setError(undefined) };
}

export function describeFailure(error: unknown): string {
  const isUnanswered = error instanceof ApiError && error.retryable && !error.fromEndpoint;
  return isUnanswered
    ? "No answer came, so this may or may not have been done. Trying again will not do it twice."
    : messageOf(error);
}

/** `crypto.randomUUID` is missing from pages that are not served over HTTPS or from localhost. */
export function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
