/** Layout components that all pages share. */
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Client } from "../../client/client.js";
import { sanitise } from "../../model/sanitise.js";
import { type Effect, useFeedback } from "../feedback.js";
import { type Live, useMutation } from "../live.js";
import { useUser } from "../user.js";

interface Parent {
  readonly children?: ComponentChildren;
}

interface Framed extends Parent {
  readonly title: string;
  readonly actions?: ComponentChildren;
}

export function Page({ title, actions, children }: Framed): VNode {
  useEffect(() => {
    document.title = `${title} · Wakelock`;
  }, [title]);
  return (
    <>
      <div class="heading">
        <h1>{title}</h1>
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
    <p class="banner bad" role="alert">
      {sanitise(text)}
    </p>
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

/** The first of many rows, and a button for more. */
export function Rows<T>({
  items,
  first = 8,
  children,
}: {
  readonly items: readonly T[];
  readonly first?: number;
  children(item: T): VNode;
}): VNode {
  const [shown, setShown] = useState(first);
  return (
    <>
      <ul class="rows">{items.slice(0, shown).map(children)}</ul>
      {items.length > shown && (
        <More onClick={() => setShown(shown * 4)}>Show more ({items.length - shown} hidden)</More>
      )}
    </>
  );
}

export function More({ onClick, children }: Parent & { onClick(): void }): VNode {
  return (
    <button type="button" class="more" onClick={onClick}>
      {children}
    </button>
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

interface ActionProps extends Parent {
  readonly act: (client: Client) => Promise<Effect>;
  readonly onDone: () => void;
  /** A question to ask first. */
  readonly confirm?: string;
}

/** A button that changes something. A viewer does not see it. */
export function ActionButton({ act, onDone, confirm, children }: ActionProps): VNode | null {
  const action = useMutation();
  const showFeedback = useFeedback();
  if (!useUser().canOperate) return null;
  const onClick = (): void => {
    if (confirm === undefined || window.confirm(confirm))
      void action.run((client) => act(client).then(showFeedback).then(onDone));
  };
  return (
    <>
      <button type="button" class={confirm && "danger"} aria-busy={action.busy} onClick={onClick}>
        {children}
      </button>
      <Problem text={action.error} />
    </>
  );
}
