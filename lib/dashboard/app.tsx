import type { VNode } from "preact";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../model/fields.js";
import { isOutage, retryMs } from "./live.js";
import { SignIn } from "./pages/sign-in.js";
import { Shell } from "./shell.js";
import {
  clientFor,
  onTokenChangedElsewhere,
  type SignedInUser,
  storedToken,
  storeToken,
  takeLinkedToken,
  UserContext,
} from "./user.js";

type SignInState = { readonly user: SignedInUser } | { readonly problem?: string } | "checking";

export function App(): VNode | null {
  const [state, setState] = useState<SignInState>("checking");
  /** The token that this tab uses or is checking. Late answers about any other are ignored. */
  const current = useRef<string | null>(null);

  const signIn = useCallback(async (token: string | null): Promise<void> => {
    current.current = token;
    if (token === null) return setState({});
    const signOut = (problem?: string): void => {
      // The stored token may be a newer one, from another tab or an earlier sign-in.
      if (storedToken() === token) storeToken(null);
      if (current.current !== token) return;
      current.current = null;
      setState({ problem });
    };
    try {
      const client = clientFor(token, signOut);
      const { name, role } = await client.getCaller();
      if (current.current !== token) return;
      const canOperate = role === "admin" || role === "operator";
      if (!canOperate && role !== "viewer") {
        return signOut(`That is a ${role} token. Use one of role viewer, operator or admin.`);
      }
      storeToken(token);
      setState({ user: { client, name, role, canOperate, signOut } });
    } catch (error) {
      if (current.current !== token) return;
      setState({ problem: messageOf(error) });
      if (isOutage(error))
        setTimeout(() => current.current === token && signIn(token), retryMs.outage);
    }
  }, []);

  useEffect(() => {
    void signIn(takeLinkedToken() ?? storedToken());
    onTokenChangedElsewhere(signIn);
    addEventListener("hashchange", () => {
      const linked = takeLinkedToken();
      if (linked) void signIn(linked);
    });
  }, [signIn]);

  if (state === "checking") return null;
  if (!("user" in state)) return <SignIn problem={state.problem} onSubmit={signIn} />;
  return (
    <UserContext.Provider value={state.user}>
      <Shell />
    </UserContext.Provider>
  );
}
