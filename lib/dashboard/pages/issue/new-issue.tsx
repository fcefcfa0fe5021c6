import type { VNode } from "preact";
import type { Client } from "../../../client/client.js";
import type { IssueView } from "../../../model/issue.js";
import { useChoices } from "../../choices.js";
import { useDraft, useDraftWriter } from "../../drafts.js";
import { useFeedback } from "../../feedback.js";
import {
  type Choices,
  differing,
  emptyDraft,
  IssueDraft,
  namesIn,
  newValues,
  requestOf,
  savedValues,
  withEdit,
} from "../../issue-draft.js";
import { newKey, once, useLive } from "../../live.js";
import { Empty, Loaded, Page } from "../../parts/layout.js";
import { currentPage, href } from "../../route.js";
import { useSettled } from "../../settled.js";
import { useUser } from "../../user.js";
import { loadIdentifiers } from "./detail.js";
import { IssueForm } from "./form.js";

const unsavedAdvice = "What you changed after sending it is in the form, and is not saved yet.";

export function NewIssueLink(): VNode | null {
  return useUser().canOperate ? (
    <a class="button primary" href={href.newIssue()}>
      New issue
    </a>
  ) : null;
}

/** `parent` is an identifier, or empty. */
export function NewIssuePage({ parent }: { readonly parent: string }): VNode {
  const { canOperate } = useUser();
  const choices = useChoices();
  return (
    <Page title="New issue">
      {canOperate ? (
        <Loaded live={choices}>{(loaded) => <NewIssue choices={loaded} parent={parent} />}</Loaded>
      ) : (
        <div class="card">
          <Empty>A viewer cannot create issues. Sign in with an operator's token.</Empty>
        </div>
      )}
    </Page>
  );
}

function NewIssue({
  choices,
  parent,
}: {
  readonly choices: Choices;
  readonly parent: string;
}): VNode {
  const draft = useDraft(`new.${parent}`, IssueDraft);
  const writeDraft = useDraftWriter();
  const showFeedback = useFeedback();
  const edits = { parent, ...draft.value.edits };
  const loadParent = async (client: Client, reference: string): Promise<IssueView | undefined> =>
    reference ? client.getIssue(reference) : undefined;
  const settled = useSettled(edits.parent.trim());
  const parentIssue = useLive(settled, (client) => loadParent(client, settled), once).data;
  const values = newValues(edits, choices, parentIssue);
  const page = currentPage();

  async function save(client: Client): Promise<void> {
    const idempotencyKey = draft.value.key ?? newKey();
    draft.update((old) => ({ ...old, key: idempotencyKey }));
    // The parent decides defaults, and may have been typed too lately to have been looked up.
    const sent = newValues(edits, choices, await loadParent(client, edits.parent.trim()));
    const request = { ...requestOf(sent, choices), title: sent.title, idempotencyKey };
    const issue = await client.createIssue(request);
    // A replay returns the first try's issue, whose text may be older than what was sent now.
    const saved = issue.replayed
      ? {
          ...savedValues(issue, await loadIdentifiers(client, issue), choices),
          status: sent.status,
        }
      : sent;
    let unsaved = emptyDraft;
    draft.update((latest) => {
      unsaved = { ...emptyDraft, edits: differing(latest.edits, saved) };
      return emptyDraft;
    });
    const hasUnsaved = namesIn(unsaved.edits).length > 0;
    if (hasUnsaved) writeDraft(`issue.${issue.id}`, unsaved);
    if (currentPage() === page) location.replace(href.issue(issue.identifier));
    const advice = [issue.advice, hasUnsaved && unsavedAdvice].filter(Boolean).join(" ");
    showFeedback({ ...issue, advice }, `Created ${issue.identifier}.`);
  }

  return (
    <IssueForm
      {...{ choices, values, save }}
      canReuse={values.project !== "" && parentIssue?.project === values.project}
      hasEdits={namesIn(draft.value.edits).length > 0}
      verb="Create issue"
      onEdit={(name, value) =>
        draft.update((old) => ({ ...old, edits: withEdit(old.edits, name, value) }))
      }
      onCancel={() => {
        draft.update(() => emptyDraft);
        location.assign(parent ? href.issue(parent) : href.issues());
      }}
    />
  );
}
