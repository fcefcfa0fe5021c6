import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { LogPage } from "../../client/client.js";
import { shortId } from "../../model/phrases.js";
import type { RunView } from "../../model/run.js";
import { useLive } from "../live.js";
import { Card, Empty, Loaded } from "../parts/layout.js";
import { plainText } from "../terminal-text.js";

/** A browser lays out more than this too slowly to follow. */
const maxCharacters = 400_000;

interface Block {
  readonly number: number;
  readonly text: string;
}

interface LogTail extends Pick<LogPage, "nextOffset" | "complete" | "expired"> {
  /** Whole lines. A block never changes, so new lines leave a selection in it alone. */
  readonly blocks: Block[];
  /** The last line so far, which may end in the middle of an escape sequence. */
  readonly unfinished: string;
  readonly grew: boolean;
  readonly isCut: boolean;
}

/** With `mayTrim`, the oldest blocks are dropped. That would move the text under a reader's eyes. */
function append(log: LogTail | undefined, page: LogPage, mayTrim: boolean): LogTail {
  const text = (log?.unfinished ?? "") + page.text;
  // A carriage return at the very end may be the first half of a CRLF.
  const end = Math.max(text.lastIndexOf("\n"), text.slice(0, -1).lastIndexOf("\r")) + 1;
  const blocks = [...(log?.blocks ?? [])];
  let number = blocks.at(-1)?.number ?? 0;
  for (const lines of plainText(text.slice(0, end)).match(/(?:[^\n]*\n){1,200}/g) ?? [])
    blocks.push({ number: ++number, text: lines });

  let length = blocks.reduce((sum, block) => sum + block.text.length, 0);
  while (mayTrim && length > maxCharacters && blocks.length > 1)
    length -= blocks.shift()?.text.length ?? 0;
  const isCut = (blocks[0]?.number ?? 1) > 1;
  return { ...page, blocks, unfinished: text.slice(end), grew: page.text !== "", isCut };
}

export function RunLog({ run }: { readonly run: RunView }): VNode {
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  const isFollowing = (): boolean => {
    const selection = getSelection();
    const isSelecting =
      !selection?.isCollapsed && box.current?.contains(selection?.anchorNode ?? null);
    return isAtEnd.current && !isSelecting;
  };
  const live = useLive<LogTail>(
    run.id,
    async (client, log) =>
      append(log, await client.readLog(run.id, log?.nextOffset), isFollowing()),
    (log) => (log.complete ? undefined : log.grew ? 200 : 1_000),
  );
  useLayoutEffect(() => {
    if (isFollowing()) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [live.data]);
  const onScroll = ({ currentTarget: each }: { currentTarget: HTMLElement }): void => {
    isAtEnd.current = each.scrollHeight - each.scrollTop - each.clientHeight < 30;
  };

  const whole = live.data?.isCut && (
    <small>
      Only the end. For all: <code>wakelock logs {shortId(run.id)}</code>
    </small>
  );
  return (
    <Card title="Log" actions={whole}>
      <Loaded live={live}>
        {({ blocks, unfinished, expired }) =>
          blocks.length > 0 || unfinished ? (
            // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
            <pre ref={box} class="log" tabIndex={0} onScroll={onScroll}>
              {blocks.map(({ number, text }) => (
                <span key={number}>{text}</span>
              ))}
              <span>{plainText(unfinished)}</span>
            </pre>
          ) : (
            <Empty>{describeEmpty(run, expired)}</Empty>
          )
        }
      </Loaded>
    </Card>
  );
}

function describeEmpty({ startedAt, finishedAt }: RunView, expired: boolean | undefined): string {
  if (expired) return "Its log has expired.";
  if (!startedAt) return finishedAt ? "It never started." : "It has not started.";
  return finishedAt ? "It printed nothing." : "It has printed nothing yet.";
}
