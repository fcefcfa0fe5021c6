import type { VNode } from "preact";
import { useCallback, useEffect, useState } from "preact/hooks";
import { ApiError } from "../client/transport.js";
import { messageOf } from "../model/fields.js";
import { SignIn } from "./pages/sign-in.js";
import { Shell } from "./shell.js";
import {
  clientFor,
  type SignedInUser,
  storedToken,
  storeToken,
  takeLinkedToken,
  UserContext,
} from "./user.js";

type SignInState = { readonly user: SignedInUser } | { readonly problem?: string } | "checking";

export function App(): VNode | null {
  const [state, setState] = useState<SignInState>("checking");

  const signIn = useCallback(async (token: string): Promise<void> => {
    const signOut = (problem?: string): void => {
      storeToken(null);
      setState({ problem });
    };
    try {
      const client = clientFor(token);
      const { name, role } = await client.getCaller();
      const canOperate = role === "admin" || role === "operator";
      if (!canOperate && role !== "viewer") {
        return signOut(`That is a ${role} token. Use one of role viewer, operator or admin.`);
      }
      storeToken(token);
      setState({ user: { client, name, role, canOperate, signOut } });
    } catch (error) {
      // Keep the stored token unless the server rejected it. The server may only be down.
      if (error instanceof ApiError && error.status === 401) storeToken(null);
      setState({ problem: messageOf(error) });
    }
  }, []);

  useEffect(() => {
    const token = takeLinkedToken() ?? storedToken();
    if (token) void signIn(token);
    else setState({});

    const followLink = (): void => {
      const linked = takeLinkedToken();
      if (linked) void signIn(linked);
    };
    addEventListener("hashchange", followLink);
    return () => removeEventListener("hashchange", followLink);
  }, [signIn]);

  if (state === "checking") return null;
  if (!("user" in state)) return <SignIn problem={state.problem} onSubmit={signIn} />;
  return (
    <UserContext.Provider value={state.user}>
      <Shell />
    </UserContext.Provider>
  );
}
