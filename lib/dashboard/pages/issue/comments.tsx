import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { CommentView } from "../../../model/issue.js";
import { shortId } from "../../../model/phrases.js";
import { oneLine } from "../../../model/sanitise.js";
import { Card, Empty, LeftOut } from "../../parts/layout.js";
import { More } from "../../parts/lists.js";
import { Markdown } from "../../parts/markdown.js";
import { Prose } from "../../parts/prose.js";
import { Ago, Badge } from "../../parts/words.js";
import { href } from "../../route.js";
import type { Detail } from "./detail.js";

const shownAtFirst = 20;

export function Comments({
  comments,
  unreadable,
  children,
}: Detail & { readonly children: ComponentChildren }): VNode {
  const [hidden, setHidden] = useState(Math.max(0, comments.length - shownAtFirst));
  return (
    <Card title="Comments">
      <LeftOut unreadable={unreadable} />
      {comments.length === 0 && <Empty>There are no comments yet.</Empty>}
      {hidden > 0 && <More onClick={() => setHidden(0)}>Show {hidden} earlier</More>}
      <ul class="rows">
        {comments.slice(hidden).map((comment) => (
          <Comment key={comment.id} comment={comment} />
        ))}
      </ul>
      {children}
    </Card>
  );
}

interface CommentProps {
  readonly comment: CommentView;
  /** The commit on show. A verdict on another is marked. */
  readonly head?: string;
}

export function Comment({ comment, head }: CommentProps): VNode {
  const { kind, body, author, createdAt, review } = comment;
  const isEarlier = review && head !== undefined && review.head !== head;
  return (
    <li class="entry">
      <div class="details">
        <strong>{oneLine(author.name)}</strong>
        {kind !== "comment" && <Badge word={review?.verdict ?? kind} />}
        {review && <code>{shortId(review.head)}</code>}
        {isEarlier && <small>another commit</small>}
        <small>
          <Ago time={createdAt} />
        </small>
        {author.runId && (
          <small>
            <a href={href.run(author.runId)}>its run</a>
          </small>
        )}
      </div>
      {kind === "notice" ? <Prose text={body} /> : <Markdown text={body} />}
    </li>
  );
}
