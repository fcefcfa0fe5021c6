/** Approve, request changes or merge. Each names the commit on show, and then opens the next issue. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Client } from "../../../client/client.js";
import { ApiError } from "../../../client/transport.js";
import type { ChangeDetailView, ReviewVerdict } from "../../../model/change.js";
import { isClosed } from "../../../model/issue.js";
import { count, shortId } from "../../../model/phrases.js";
import { describeApproval, describeRequest } from "../../change-text.js";
import { unsent, useDraft } from "../../drafts.js";
import { labelOf } from "../../labels.js";
import { describeFailure, useMutation } from "../../live.js";
import { Problem } from "../../parts/layout.js";
import { anchorOf, bodyOf, ReviewDraft, writtenNotes } from "../../review-draft.js";
import type { IssueProps } from "./detail.js";
import { NoteEditor } from "./lines.js";
import type { Round } from "./next.js";

interface Props extends Pick<IssueProps, "issue" | "refresh"> {
  readonly change: ChangeDetailView;
  readonly round: Round;
}

type Review = Awaited<ReturnType<Client["createReview"]>>;

export function Decision({ issue, change, round, refresh }: Props): VNode | null {
  const { id, identifier } = issue;
  const { head } = change;
  const { value: draft, revision, update } = useDraft(`review.${id}`, ReviewDraft);
  const action = useMutation();
  const [pressed, setPressed] = useState("");
  const body = bodyOf(draft, head);
  if (isClosed(issue.status) && body === "") return null;

  async function review(client: Client, verdict: ReviewVerdict): Promise<Review> {
    const idempotencyKey = `${revision} ${verdict} ${head}`;
    const reply = await client
      .createReview(id, { verdict, body, head, idempotencyKey })
      .catch(explainRefusal);
    const sent = new Map(draft.notes.map((note) => [anchorOf(note), note.text]));
    update(({ text, notes }) => ({
      text: unsent(text, draft.text),
      notes: notes
        .map((note) => ({ ...note, text: unsent(note.text, sent.get(anchorOf(note)) ?? "") }))
        .filter((note) => note.text !== ""),
    }));
    return reply;
  }
  async function explainRefusal(error: unknown): Promise<never> {
    await refresh();
    if (!(error instanceof ApiError && error.code === "head_moved")) throw error;
    throw new Error(`Nothing was done, since the branch is no longer at ${shortId(head)}.`);
  }

  const decisions = {
    async "Request changes"(client: Client): Promise<void> {
      if (body === "") throw new Error("Say what should change, here or on a line.");
      const reply = await review(client, "request_changes");
      round.goOn(reply, describeRequest(reply.issue));
    },
    async Approve(client: Client): Promise<void> {
      const reply = await review(client, "approve");
      round.goOn(reply, describeApproval(reply.issue, head));
    },
    async Merge(client: Client): Promise<void> {
      // A merge carries no text, so what was typed goes with an approval, which may queue it too.
      const approval = body === "" ? undefined : await review(client, "approve");
      const reply = await client
        .mergeIssue(id, { head })
        .catch(explainRefusal)
        .catch((error: unknown) => {
          throw approval ? new Error(`Your approval is saved. ${describeFailure(error)}`) : error;
        });
      const done =
        reply.stage === "merge"
          ? `${identifier} is in the merge queue for ${change.target ?? "its target"}.`
          : `${identifier} is ${labelOf(reply.status)}.`;
      round.goOn({ ...reply, changed: approval ? true : reply.changed }, done);
    },
  };
  const button = (label: keyof typeof decisions, isPrimary: boolean): VNode => (
    <button
      key={label}
      type="button"
      class={isPrimary ? "primary" : undefined}
      aria-busy={action.busy && pressed === label}
      onClick={() =>
        action.run((client) => {
          setPressed(label);
          return decisions[label](client);
        })
      }
    >
      {label}
    </button>
  );

  const canMerge = change.unmerged && issue.stage !== "merge";
  const notes = writtenNotes(draft);
  return (
    <section class="decision" aria-label="Your verdict">
      <Problem text={action.error} />
      {notes
        .filter((note) => note.head !== head)
        .map((note) => (
          <NoteEditor
            key={anchorOf(note)}
            issueId={id}
            anchor={anchorOf(note)}
            label={`Your note on ${note.path}:${note.number}, at ${shortId(note.head)}`}
          />
        ))}
      <textarea
        aria-label="Comment on the change"
        placeholder="Comment on the change"
        rows={1}
        value={draft.text}
        onInput={({ currentTarget: { value: text } }) => update((old) => ({ ...old, text }))}
      />
      <div class="actions">
        {notes.length > 0 && <small>with {count(notes.length, "note")}</small>}
        {button("Request changes", false)}
        {(!change.approved || body !== "") && button("Approve", false)}
        {canMerge && button("Merge", true)}
      </div>
    </section>
  );
}
