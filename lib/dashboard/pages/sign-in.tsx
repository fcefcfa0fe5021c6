import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { onSubmit, TextField } from "../parts/fields.js";
import { Problem } from "../parts/layout.js";

interface Props {
  readonly problem: string | undefined;
  onSubmit(token: string): Promise<void>;
}

export function SignIn(props: Props): VNode {
  const [token, setToken] = useState("");
  return (
    <main class="sign-in">
      <form class="card form" onSubmit={onSubmit(() => props.onSubmit(token.trim()))}>
        <h1 class="brand">
          <img src="icon.svg" alt="" width="28" height="28" />
          Wakelock
        </h1>
        <p>
          Open the link that <code>wakelock dev</code> printed, or paste a token from{" "}
          <code>wakelock token create</code>.
        </p>
        <TextField label="Token" secret required value={token} onChange={setToken} />
        <Problem text={props.problem} />
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
