import type { VNode } from "preact";
import { useState } from "preact/hooks";
import * as z from "zod";
import { isClosed } from "../../../model/issue.js";
import { unsent, useDraft } from "../../drafts.js";
import { type Effect, useFeedback } from "../../feedback.js";
import { useMutation } from "../../live.js";
import { onSubmit, TextField } from "../../parts/fields.js";
import { Problem } from "../../parts/layout.js";
import { useUser } from "../../user.js";
import type { IssueProps } from "./detail.js";

const CommentDraft = z.object({ body: z.string().default("") });

interface Props extends IssueProps {
  readonly label: string;
  readonly verb: string;
  /** By default the page stays, and says whom the comment woke. */
  onSent?(effect: Effect): void;
}

/** An answer is a comment, and has the same draft. So it is kept if someone else answers first. */
export function CommentForm({ issue, refresh, label, verb, onSent }: Props): VNode | null {
  const { value, revision, update } = useDraft(`comment.${issue.id}`, CommentDraft);
  const [interrupt, setInterrupt] = useState(false);
  const action = useMutation();
  const showFeedback = useFeedback();
  if (!useUser().canOperate) return null;

  const send = (): Promise<void> =>
    action.run(async (client) => {
      const request = { body: value.body, interrupt, idempotencyKey: revision };
      const effect = await client.createComment(issue.id, request);
      update(({ body }) => ({ body: unsent(body, request.body) }));
      setInterrupt(false);
      (onSent ?? showFeedback)(effect);
      await refresh();
    });
  const hint = isClosed(issue.status)
    ? "The issue is closed, so this wakes nobody."
    : "Markdown. Wakes the assignee, and each @agent that you name.";
  return (
    <form class="form" onSubmit={onSubmit(send)}>
      <TextField
        label={label}
        rows={3}
        required
        hint={hint}
        value={value.body}
        onChange={(body) => update(() => ({ body }))}
      />
      <Problem text={action.error} />
      <div class="actions">
        <button type="submit" class={onSent && "primary"} aria-busy={action.busy}>
          {verb}
        </button>
        {(issue.liveRunId || interrupt) && (
          <label class="details">
            <input type="checkbox" checked={interrupt} onChange={() => setInterrupt(!interrupt)} />
            Interrupt the live run
          </label>
        )}
      </div>
    </form>
  );
}
