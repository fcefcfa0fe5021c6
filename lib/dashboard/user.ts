/** The token, which comes from a sign-in link or the sign-in form and stays in this browser. */
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { type Client, createClientOver } from "../client/client.js";
import { ApiError, send } from "../client/transport.js";

export interface SignedInUser {
  readonly client: Client;
  readonly name: string;
  readonly role: string;
  /** Whether the role may change anything. Controls that it may not use are not shown. */
  readonly canOperate: boolean;
  signOut(reason?: string): void;
}

const storageKey = "wakelock.token";

export const UserContext = createContext<SignedInUser | null>(null);

export function useUser(): SignedInUser {
  const user = useContext(UserContext);
  if (!user) throw new Error("A page was rendered outside UserContext.");
  return user;
}

/** `onRejected` is called when the server refuses the token itself, in whichever call. */
export function clientFor(token: string, onRejected: (reason: string) => void): Client {
  const options = { url: new URL(".", location.href).href, token, timeoutMs: 15_000 };
  return createClientOver(options, (...request) =>
    send(...request).catch((error: unknown) => {
      if (error instanceof ApiError && error.status === 401) onRejected(error.message);
      throw error;
    }),
  );
}

/** Takes the token out of a sign-in link, so that it stays in no address bar or history. */
export function takeLinkedToken(): string | undefined {
  const token = /^#token=(.+)$/.exec(location.hash)?.[1];
  if (token) history.replaceState(null, "", "#/");
  return token;
}

export function storedToken(): string | null {
  return localStorage.getItem(storageKey);
}

export function storeToken(token: string | null): void {
  if (token === null) localStorage.removeItem(storageKey);
  else localStorage.setItem(storageKey, token);
}

/** Calls `listener` when another tab signs in or out. */
export function onTokenChangedElsewhere(listener: (token: string | null) => unknown): void {
  addEventListener("storage", ({ key }) => {
    // A null key means that the whole storage was cleared.
    if (key === storageKey || key === null) listener(storedToken());
  });
}
