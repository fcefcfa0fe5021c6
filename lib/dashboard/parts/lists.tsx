/** Lists. Each one shows all its items, or says that there are more. */
import type { ComponentChildren, VNode } from "preact";
import { type Client, collect, type ListPage } from "../../client/client.js";
import { limits } from "../../model/limits.js";
import { readHistoryState, useHistoryState } from "../history.js";
import { useLive } from "../live.js";
import { Empty, LeftOut, Loaded } from "./layout.js";

const growth = 4;

interface ListProps<T> {
  /** Tells the list from the page's others. Back shows as many rows as there were under this name. */
  readonly name: string;
  /** How many rows to show at first. */
  readonly first?: number;
  children(item: T): VNode;
}

/** The first of many rows, and a button for more. */
export function Rows<T>({
  name,
  items,
  first = 8,
  children,
}: ListProps<T> & { readonly items: readonly T[] }): VNode {
  const [shown, setShown] = useHistoryState(`rows of ${name}`, first);
  return (
    <>
      <ul class="rows">{items.slice(0, shown).map(children)}</ul>
      {items.length > shown && (
        <More onClick={() => setShown(shown * growth)}>
          Show more ({items.length - shown} hidden)
        </More>
      )}
    </>
  );
}

interface PagedProps<T> extends ListProps<T> {
  /** What to say if it has no items. Without this, an empty list and its frame are left out. */
  readonly empty?: string;
  frame?(list: VNode): VNode;
  readonly everyMs?: number;
  list(client: Client, page: { cursor: string | undefined; limit: number }): Promise<ListPage<T>>;
}

/** One of the API's lists, whose length is not known until its end has been read. */
export function PagedRows<T>(props: PagedProps<T>): VNode | null {
  const { name, first = 8, empty, everyMs = 2_000, list, frame = (rows) => rows, children } = props;
  const [, setShown] = useHistoryState(`rows of ${name}`, first);
  const live = useLive(
    name,
    async (client) => {
      const shown = readHistoryState(`rows of ${name}`, first);
      // One extra item shows whether there are more.
      return { shown, ...(await collect((page) => list(client, page), shown + 1)) };
    },
    ({ items }) => everyMs * Math.ceil((items.length + 1) / limits.pageSize),
  );
  const hasNothing = !live.error && !live.data?.items.length && !live.data?.unreadable;
  if (empty === undefined && hasNothing) return null;
  return frame(
    <Loaded live={live}>
      {({ items, shown, unreadable }) => (
        <>
          <LeftOut unreadable={unreadable} />
          {items.length === 0 && <Empty>{empty}</Empty>}
          <ul class="rows">{items.slice(0, shown).map(children)}</ul>
          {items.length > shown && (
            <More
              onClick={() => {
                setShown(shown * growth);
                void live.refresh();
              }}
            >
              Show older
            </More>
          )}
        </>
      )}
    </Loaded>,
  );
}

export function More(props: { readonly children: ComponentChildren; onClick(): void }): VNode {
  return <button type="button" class="more" {...props} />;
}

/** Says what a list leaves out, when no button can show it. */
export function Omitted({ children }: { readonly children: ComponentChildren }): VNode {
  return <p class="omitted">{children}</p>;
}
