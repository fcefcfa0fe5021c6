import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { LogPage } from "../../client/client.js";
import { shortId } from "../../model/phrases.js";
import type { RunView } from "../../model/run.js";
import { sanitise } from "../../model/sanitise.js";
import { useLive } from "../live.js";
import { Card, Empty, Loaded } from "../parts/layout.js";

/** A browser lays out more than this too slowly to follow. */
const maxCharacters = 400_000;

type LogTail = LogPage & { readonly grew: boolean; readonly cut: boolean };

export function RunLog({ run }: { readonly run: RunView }): VNode {
  const live = useLive<LogTail>(
    run.id,
    async (client, previous) => {
      const page = await client.readLog(run.id, previous?.nextOffset);
      const text = (previous?.text ?? "") + page.text;
      const cut = (previous?.cut ?? false) || text.length > maxCharacters;
      return { ...page, text: text.slice(-maxCharacters), grew: page.text !== "", cut };
    },
    (log) => (log.complete ? undefined : log.grew ? 200 : 1_000),
  );
  const whole = live.data?.cut && (
    <small>
      Only the end. For all: <code>wakelock logs {shortId(run.id)}</code>
    </small>
  );
  const nothing = run.startedAt ? "It has printed nothing" : "It has not started";
  return (
    <Card title="Log" actions={whole}>
      <Loaded live={live}>
        {({ text }) => (text ? <Tail text={text} /> : <Empty>{nothing}.</Empty>)}
      </Loaded>
    </Card>
  );
}

/** Stays at the end as text arrives, unless the reader has scrolled away from it. */
function Tail({ text }: { readonly text: string }): VNode {
  const element = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  const shown = useMemo(() => sanitise(text), [text]);
  useLayoutEffect(() => {
    if (shown && isAtEnd.current) element.current?.scrollTo(0, element.current.scrollHeight);
  }, [shown]);
  const onScroll = ({ currentTarget: box }: { currentTarget: HTMLElement }): void => {
    isAtEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < 30;
  };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <pre ref={element} class="log" tabIndex={0} onScroll={onScroll}>
      {shown}
    </pre>
  );
}
