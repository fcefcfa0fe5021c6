/** Layout components that all pages share. */
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Client } from "../../client/client.js";
import { type Effect, useFeedback } from "../feedback.js";
import { type Live, newKey, useMutation } from "../live.js";
import { useUser } from "../user.js";
import { Prose } from "./prose.js";

interface Parent {
  readonly children?: ComponentChildren;
}

interface Framed extends Parent {
  readonly title: string;
  readonly actions?: ComponentChildren;
}

export function Page({
  title,
  subtitle,
  actions,
  children,
}: Framed & { readonly subtitle?: ComponentChildren }): VNode {
  useEffect(() => {
    document.title = `${title} · Wakelock`;
  }, [title]);
  return (
    <>
      <div class="heading">
        <div>
          <h1>{title}</h1>
          {subtitle && <div class="details subtitle">{subtitle}</div>}
        </div>
        <div class="actions">{actions}</div>
      </div>
      {children}
    </>
  );
}

export function Card({ title, actions, children }: Framed): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {actions}
      </header>
      {children}
    </section>
  );
}

export function Empty({ children }: Parent): VNode {
  return <p class="empty">{children}</p>;
}

export function Problem({ text }: { readonly text: string | undefined }): VNode | null {
  return text ? (
    <div class="banner bad" role="alert">
      <Prose text={text} />
    </div>
  ) : null;
}

/** Names the stored items that a reply left out. */
export function LeftOut({ unreadable = [] }: { readonly unreadable?: string[] }): VNode {
  return <Problem text={unreadable.map((problem) => `Left out: ${problem}`).join(" ")} />;
}

/** Shows the last result, below the error if a later poll has failed. */
export function Loaded<T>({
  live,
  children,
}: {
  readonly live: Live<T>;
  children(data: T): ComponentChildren;
}): VNode {
  const { data, error } = live;
  const stale = data === undefined ? "" : " What follows may be out of date.";
  return (
    <>
      <Problem text={error && `${error.replace(/\.?$/, ".")}${stale}`} />
      {data !== undefined ? children(data) : !error && <Empty>Loading…</Empty>}
    </>
  );
}

/** Leaves out the facts that have no value. */
export function Facts({ of }: { readonly of: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(of)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

interface ActionProps {
  readonly children: string;
  /** `idempotencyKey` stays the same until a try has succeeded. */
  readonly act: (client: Client, idempotencyKey: string) => Promise<Effect>;
  /** The button stays busy until this has ended, so that it is not pressed for a state that is gone. */
  readonly onDone: () => unknown;
  /** What to say once it is done. */
  readonly done?: string;
  /** A question to ask first. */
  readonly confirm?: string;
  /** By default, a button that asks first looks dangerous. */
  readonly look?: "primary" | "plain" | "danger";
}

/** A button that changes something. A viewer does not see it. */
export function ActionButton(props: ActionProps): VNode | null {
  const {
    act,
    onDone,
    done,
    confirm,
    look = confirm ? "danger" : "plain",
    children: label,
  } = props;
  const action = useMutation();
  const showFeedback = useFeedback();
  const key = useRef<string>(undefined);
  // An error about Pause says nothing once the button has become Resume.
  useEffect(action.clearError, [label]);
  if (!useUser().canOperate) return null;
  const onClick = (): void => {
    if (action.busy || (confirm !== undefined && !window.confirm(confirm))) return;
    void action.run(async (client) => {
      key.current ??= newKey();
      const effect = await act(client, key.current);
      key.current = undefined;
      await onDone();
      showFeedback(effect, done);
    });
  };
  return (
    <>
      <button type="button" class={look} aria-busy={action.busy} onClick={onClick}>
        {label}
      </button>
      <Problem text={action.error} />
    </>
  );
}
