import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type CommentView, type IssueView, isClosed } from "../../model/issue.js";
import { shortId } from "../../model/phrases.js";
import { oneLine } from "../../model/sanitise.js";
import { verdictWord } from "../change-text.js";
import { feedbackOn } from "../feedback.js";
import { newKey, useMutation } from "../live.js";
import { onSubmit, TextField } from "../parts/fields.js";
import { Card, Empty, More, Problem } from "../parts/layout.js";
import { Ago, Badge, Prose } from "../parts/words.js";
import { href } from "../route.js";
import { useUser } from "../user.js";

interface Props {
  readonly issue: IssueView;
  readonly comments: readonly CommentView[];
  refresh(): void;
}

const shownAtFirst = 20;

export function Comments(props: Props): VNode {
  const { comments } = props;
  const [hidden, setHidden] = useState(Math.max(0, comments.length - shownAtFirst));
  return (
    <Card title="Comments">
      {comments.length === 0 && <Empty>There are no comments yet.</Empty>}
      {hidden > 0 && <More onClick={() => setHidden(0)}>Show {hidden} earlier</More>}
      <ul class="rows">
        {comments.slice(hidden).map(({ id, kind, body, author, createdAt, review }) => (
          <li key={id} class="entry">
            <div class="details">
              <strong>{oneLine(author.name)}</strong>
              {kind !== "comment" && <Badge word={review ? verdictWord(review.verdict) : kind} />}
              {review && <code>{shortId(review.head)}</code>}
              <small>
                <Ago time={createdAt} />
              </small>
              {author.runId && (
                <small>
                  <a href={href.run(author.runId)}>its run</a>
                </small>
              )}
            </div>
            <Prose text={body} />
          </li>
        ))}
      </ul>
      {useUser().canOperate && <CommentForm {...props} />}
    </Card>
  );
}

function CommentForm({ issue, refresh }: Props): VNode {
  // The key changes with the text, so sending the same text again after a lost reply adds nothing.
  const [{ body, idempotencyKey }, setText] = useState({ body: "", idempotencyKey: "" });
  const [interrupt, setInterrupt] = useState(false);
  const [messages, setMessages] = useState<string[]>([]);
  const action = useMutation();
  const setBody = (body: string): void => setText({ body, idempotencyKey: newKey() });
  const send = (): Promise<void> =>
    action.run(async (client) => {
      setMessages(
        feedbackOn(await client.createComment(issue.id, { body, interrupt, idempotencyKey })),
      );
      setBody("");
      setInterrupt(false);
      refresh();
    });

  const hint = isClosed(issue.status)
    ? "The issue is closed, so this wakes nobody."
    : "Wakes the assignee, and each @agent that you name.";
  return (
    <form class="form" onSubmit={onSubmit(send)}>
      <TextField
        label="Add a comment"
        rows={3}
        required
        hint={hint}
        value={body}
        onChange={setBody}
      />
      <Problem text={action.error} />
      {messages.length > 0 && !action.error && (
        <div class="banner warn" role="status">
          <Prose text={messages.join("\n")} />
        </div>
      )}
      <div class="actions">
        <button type="submit" class="primary" aria-busy={action.busy}>
          Comment
        </button>
        {issue.liveRunId && (
          <label class="details">
            <input type="checkbox" checked={interrupt} onChange={() => setInterrupt(!interrupt)} />
            Interrupt the live run
          </label>
        )}
      </div>
    </form>
  );
}
