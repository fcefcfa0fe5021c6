/** Editing a policy in two steps: the form, and then the diff of a dry run, which can be saved. */
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Client } from "../../../client/client.js";
import { ApiError } from "../../../client/transport.js";
import { messageOf } from "../../../model/fields.js";
import { count } from "../../../model/phrases.js";
import type {
  PolicyProblem,
  PolicyReply,
  PolicyRequest,
  PolicyView,
} from "../../../model/policy.js";
import { isSame } from "../../../model/tree.js";
import { useDraft } from "../../drafts.js";
import { useFeedback } from "../../feedback.js";
import { isOutage, useMutation } from "../../live.js";
import { onSubmit } from "../../parts/fields.js";
import { Problem } from "../../parts/layout.js";
import type { FormProps } from "./controls.js";
import { PolicyFields } from "./form.js";
import {
  conflictsOf,
  type Editing,
  emptyDraft,
  PolicyDraft,
  patchOf,
  withoutSent,
} from "./policy-draft.js";
import { Preview } from "./preview.js";
import { inPageWords, settingOf } from "./settings.js";

interface Props {
  readonly policy: PolicyView;
  refresh(): Promise<void>;
}

/** An edit that has passed a dry run. Save sends exactly this request, whatever a poll brings. */
interface Checked {
  readonly editing: Editing;
  readonly request: PolicyRequest;
  readonly reply: PolicyReply;
  /** A save of it got no answer, so it may be in effect. */
  mayBeSaved?: boolean;
}

export function PolicyEditor({ policy, refresh }: Props): VNode {
  const { project, settings: saved, choices, file } = policy;
  const { value: draft, update } = useDraft(`policy.${project}`, PolicyDraft);
  const [checked, setChecked] = useState<Checked>();
  const [errors, setErrors] = useState<readonly PolicyProblem[]>([]);
  const action = useMutation();
  const showFeedback = useFeedback();
  const form = useRef<HTMLFormElement>(null);
  const editing = { draft, saved };
  const unsaved = Object.keys(patchOf(editing)).length > 0;

  // The focus leaves the button as the step changes, so a second Enter does not press Save.
  const step = useRef(checked);
  useLayoutEffect(() => {
    if (step.current === checked) return;
    step.current = checked;
    scrollTo(0, 0);
    form.current?.focus({ preventScroll: true });
  }, [checked]);
  useEffect(() => {
    if (action.error) focusFirstProblem(form.current);
  }, [action.error]);

  const onEdit: FormProps["onEdit"] = (key, change) => {
    update((latest) => change({ draft: latest, saved }));
    setErrors((old) => old.filter(({ setting }) => !`${setting}.`.startsWith(`${key}.`)));
    action.clearError();
  };

  async function preview(client: Client): Promise<void> {
    showFeedback({});
    const latest = await client.getPolicy(project).catch(asUnchecked);
    if (latest.revision !== policy.revision) await refresh();
    const current = { draft, saved: latest.settings };
    const conflicts = conflictsOf(current).map(({ label }) => `“${label}”`);
    if (conflicts.length > 0)
      throw new Error(`Choose which to keep first: ${conflicts.join(", ")}.`);
    const request = { ifRevision: latest.revision, settings: patchOf(current) };
    const reply = await client
      .updatePolicy(project, { ...request, dryRun: true })
      .catch(asUnchecked);
    setErrors(reply.errors);
    if (reply.errors.length > 0) throw new Error(describeErrors(reply.errors));
    if (reply.changed) return setChecked({ editing: current, request, reply });
    update((old) => withoutSent(old, draft));
    showFeedback(reply);
  }

  async function save(client: Client, edit: Checked): Promise<void> {
    const reply = await client.updatePolicy(project, edit.request).catch(async (error: unknown) => {
      if (isOutage(error)) edit.mayBeSaved = true;
      if (!(error instanceof ApiError && error.code === "config_changed")) throw error;
      await refresh();
      setChecked(undefined);
      const outcome = edit.mayBeSaved ? "this try saved nothing" : "nothing was saved";
      throw new Error(`The config has changed since the preview, so ${outcome}. Preview it again.`);
    });
    await refresh();
    update((old) => withoutSent(old, edit.editing.draft));
    setChecked(undefined);
    const next = "Runs that start from now on use it.";
    const done = file
      ? `Saved to ${file}. ${next}`
      : `Saved. ${next} \`wakelock config pull\` brings it into your config file.`;
    showFeedback(!reply.changed && edit.mayBeSaved ? { replayed: true } : reply, done);
  }

  function leave(): void {
    if (action.busy || (!checked && !confirm("Discard what you have entered?"))) return;
    if (!checked) update(() => emptyDraft);
    setChecked(undefined);
    setErrors([]);
    action.clearError();
  }
  const submit = (): unknown =>
    action.run((client) => (checked ? save(client, checked) : preview(client)));

  return (
    <form ref={form} tabIndex={-1} aria-label="Policy" onSubmit={onSubmit(submit)}>
      {checked ? (
        <Preview {...checked} />
      ) : (
        <PolicyFields {...{ editing, choices, errors, onEdit }} />
      )}
      {(checked || !isSame(draft, emptyDraft) || action.error) && (
        <div class="dock">
          <Problem text={action.error} />
          <div class="decision">
            <span class="faint">
              {checked?.mayBeSaved ? "" : checked || unsaved ? "Not saved yet" : "Nothing to save"}
            </span>
            <div class="actions">
              <button type="button" onClick={leave}>
                {checked ? "Back" : "Discard"}
              </button>
              <button type="submit" class="primary" aria-busy={action.busy}>
                {checked ? "Save" : "Preview changes"}
              </button>
            </div>
          </div>
        </div>
      )}
    </form>
  );
}

/** A dry run saves nothing, so its lost reply leaves no doubt. */
function asUnchecked(error: unknown): never {
  throw isOutage(error) ? new Error(`The edit could not be checked. ${messageOf(error)}`) : error;
}

function describeErrors(errors: readonly PolicyProblem[]): string {
  const lines = errors.map(({ setting, message }) => {
    const { label } = settingOf(setting);
    // An error is shown beside its control, unless the page has none for it.
    return label === setting ? `${setting || "This project"}: ${inPageWords(message)}` : label;
  });
  const unique = [...new Set(lines)];
  return `Mend ${count(unique.length, "setting")} first: ${unique.join(", ")}`;
}

function focusFirstProblem(form: HTMLFormElement | null): void {
  const first = form?.querySelector<HTMLElement>("[aria-invalid=true], .conflict");
  (first?.querySelector<HTMLElement>(":checked") ?? first)?.focus({ preventScroll: true });
  first?.scrollIntoView({ block: "center" });
}
