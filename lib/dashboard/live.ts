/** Hooks that poll the API and send changes to it. */

import { useEffect, useRef, useState } from "preact/hooks";
import type { Client } from "../client/client.js";
import { ApiError } from "../client/transport.js";
import { exponentialBackoff } from "../model/backoff.js";
import { messageOf } from "../model/fields.js";
import { useUser } from "./user.js";

const defaultEveryMs = 2_000;
const backoffMs = exponentialBackoff(defaultEveryMs, 30_000);

export interface Live<T> {
  /** The last successful result. It is kept while later polls fail. */
  readonly data: T | undefined;
  readonly error: string | undefined;
  refresh(): void;
}

/** Polls `load` while the tab is visible. A new `key` discards the earlier result. */
export function useLive<T>(
  key: string,
  load: (client: Client, previous: T | undefined) => Promise<T>,
  everyMs: (data: T) => number | undefined = () => defaultEveryMs,
): Live<T> {
  const { client, signOut } = useUser();
  const [state, setState] = useState<{ key: string; data?: T; error?: string }>({ key });
  const [refreshes, setRefreshes] = useState(0);
  const latest = useRef({ load, everyMs, state });
  latest.current = { load, everyMs, state };

  useEffect(() => {
    let data = latest.current.state.key === key ? latest.current.state.data : undefined;
    let [failures, timer, isOver] = [0, 0, false];

    async function poll(): Promise<void> {
      if (document.hidden && data !== undefined) return again(defaultEveryMs);
      try {
        data = await latest.current.load(client, data);
        if (isOver) return;
        failures = 0;
        setState({ key, data });
        again(latest.current.everyMs(data));
      } catch (error) {
        if (isOver) return;
        if (error instanceof ApiError && error.status === 401) return signOut(error.message);
        setState({ key, data, error: messageOf(error) });
        again(backoffMs(failures++));
      }
    }
    function again(ms: number | undefined): void {
      if (ms !== undefined) timer = window.setTimeout(poll, ms);
    }

    void poll();
    return () => {
      isOver = true;
      clearTimeout(timer);
    };
  }, [client, signOut, key, refreshes]);

  const { data, error } = state.key === key ? state : { data: undefined, error: undefined };
  return { data, error, refresh: () => setRefreshes((count) => count + 1) };
}

export interface Mutation {
  readonly busy: boolean;
  readonly error: string | undefined;
  run(work: (client: Client) => Promise<unknown>): Promise<void>;
}

/** Runs one change at a time, and keeps its error for display. */
export function useMutation(): Mutation {
  const { client } = useUser();
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  async function run(work: (client: Client) => Promise<unknown>): Promise<void> {
    if (state.busy) return;
    setState({ busy: true });
    try {
      await work(client);
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: messageOf(error) });
    }
  }
  return { busy: state.busy, error: state.error, run };
}

/** `crypto.randomUUID` is missing from pages that are not served over HTTPS or from localhost. */
export function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
