import type { VNode } from "preact";
import type { Client } from "../../../client/client.js";
import { revealControls } from "../../../model/sanitise.js";
import { useChoices } from "../../choices.js";
import { useDraft } from "../../drafts.js";
import { useFeedback } from "../../feedback.js";
import {
  type Choices,
  conflictsOf,
  differing,
  editedValues,
  emptyDraft,
  type FieldName,
  fieldLabels,
  IssueDraft,
  namesIn,
  requestOf,
  savedValues,
  withEdit,
} from "../../issue-draft.js";
import { labelOf } from "../../labels.js";
import { Loaded } from "../../parts/layout.js";
import type { IssueProps } from "./detail.js";
import { IssueForm } from "./form.js";

type Props = IssueProps & { onClose(): void };

const codedFields = new Set<FieldName>(["status", "workspace"]);

export function EditIssue(props: Props): VNode {
  return <Loaded live={useChoices()}>{(choices) => <Edit {...props} choices={choices} />}</Loaded>;
}

function Edit(props: Props & { readonly choices: Choices }): VNode {
  const { issue, identifiers, choices, refresh, onClose } = props;
  const { value: draft, update } = useDraft(`issue.${issue.id}`, IssueDraft);
  const showFeedback = useFeedback();
  const saved = savedValues(issue, identifiers, choices);
  const values = editedValues(draft.edits, choices, saved);
  const conflicts = conflictsOf(draft, saved);

  async function save(client: Client): Promise<void> {
    if (conflicts.length > 0) throw new Error("Nothing was saved. Choose which to keep first.");
    const request = requestOf(values, choices, saved);
    const read = Object.keys(request).map((field) => [field, Reflect.get(issue, field)]);
    const reply = await client
      .updateIssue(issue.id, { ...request, ifUnchanged: Object.fromEntries(read) })
      .finally(refresh);
    // The form stays open with whatever was typed while the request was on its way.
    update(({ edits }) => ({ ...emptyDraft, edits: differing(edits, values) }));
    onClose();
    showFeedback(reply, "Saved.");
  }
  const keepMine = (name: FieldName): void =>
    update((old) => ({ ...old, bases: { ...old.bases, [name]: saved[name] } }));
  const takeTheirs = (name: FieldName): void =>
    update(({ edits, bases }) => ({
      edits: { ...edits, [name]: saved[name] },
      bases: { ...bases, [name]: saved[name] },
    }));

  return (
    <IssueForm
      {...{ choices, values, save }}
      canReuse={values.parent !== "" || values.workspace === "reuse_existing"}
      hasEdits={namesIn(differing(draft.edits, saved)).length > 0}
      verb="Save"
      onEdit={(name, value) =>
        update(({ edits, bases }) => ({
          edits: withEdit(edits, name, value),
          bases: edits[name] === undefined ? { ...bases, [name]: saved[name] } : bases,
        }))
      }
      onCancel={() => {
        update(() => emptyDraft);
        onClose();
      }}
    >
      {conflicts.map((name) => (
        <div key={name} class="banner warn conflict" role="alert">
          <strong>While you were editing, “{fieldLabels[name]}” was saved as:</strong>
          <div class="prose">
            {(codedFields.has(name) ? labelOf : revealControls)(saved[name]) || "(empty)"}
          </div>
          <div class="actions">
            <button type="button" onClick={() => keepMine(name)}>
              Keep mine
            </button>
            <button type="button" onClick={() => takeTheirs(name)}>
              Take theirs
            </button>
          </div>
        </div>
      ))}
    </IssueForm>
  );
}
