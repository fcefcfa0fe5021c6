import type { ComponentChildren, VNode } from "preact";
import type { Client } from "../../../client/client.js";
import { Concurrency } from "../../../model/config.js";
import { Priority } from "../../../model/fields.js";
import { IssueStatus } from "../../../model/issue.js";
import type { AgentView } from "../../../model/operations.js";
import { type Choices, type FieldName, fieldLabels, type Values } from "../../issue-draft.js";
import { useMutation } from "../../live.js";
import {
  type FieldProps,
  names,
  type Option,
  onSubmit,
  Select,
  TextField,
} from "../../parts/fields.js";
import { IssuePicker } from "../../parts/issue-picker.js";
import { Problem } from "../../parts/layout.js";

interface Props {
  readonly choices: Choices;
  readonly values: Values;
  /** Whether the issue may work where its parent does. */
  readonly canReuse: boolean;
  /** Whether Cancel would discard something. */
  readonly hasEdits: boolean;
  readonly verb: string;
  /** Shown above the buttons. */
  readonly children?: ComponentChildren;
  onEdit(name: FieldName, value: string): void;
  save(client: Client): Promise<void>;
  onCancel(): void;
}

export function IssueForm(props: Props): VNode {
  const { choices, values, canReuse, hasEdits, verb, children, onEdit, save, onCancel } = props;
  const action = useMutation();
  const bind = (name: FieldName): FieldProps => ({
    label: fieldLabels[name],
    value: values[name],
    onChange: (value) => onEdit(name, value),
  });
  const cancel = (): void => {
    if (!hasEdits || confirm("Discard what you have entered?")) onCancel();
  };

  const project = choices.projects.find(({ id }) => id === values.project);
  const agent = choices.agents.find(({ id }) => id === values.assignee);
  const workspaces: Option[] = [
    ["shared_workspace", project?.cwd ? "Shared folder" : "Managed directory"],
  ];
  if (project?.canIsolate || values.workspace === "isolated_workspace")
    workspaces.push(["isolated_workspace", "Its own worktree"]);
  if (canReuse) workspaces.push(["reuse_existing", "Its parent's"]);

  return (
    <form class="card form" onSubmit={onSubmit(() => action.run(save))}>
      <TextField required {...bind("title")} />
      <TextField
        rows={7}
        hint="Markdown. The agent takes this as its instructions."
        {...bind("description")}
      />
      <div class="grid">
        <Select options={names(choices.projects, "None")} {...bind("project")} />
        <Select options={names(choices.agents, "Nobody")} {...bind("assignee")} />
        <Select options={IssueStatus.options} {...bind("status")} />
        <Select options={Priority.options} {...bind("priority")} />
        <IssuePicker hint="Type a word of its title, or APP-12" {...bind("parent")} />
        <IssuePicker multiple hint="Put a comma between several" {...bind("blockedBy")} />
        <TextField
          placeholder={agent?.model ?? undefined}
          hint="If empty, the agent's own"
          {...bind("model")}
        />
      </div>
      <div class="grid wide">
        <Select options={workspaces} {...bind("workspace")} />
        {values.workspace !== "isolated_workspace" && (
          <Select
            options={Concurrency.options}
            hint={describeSharing(values.concurrency, agent)}
            {...bind("concurrency")}
          />
        )}
      </div>
      {children}
      <Problem text={action.error} />
      <div class="actions">
        <button type="submit" class="primary" aria-busy={action.busy}>
          {verb}
        </button>
        <button type="button" onClick={cancel}>
          Cancel
        </button>
      </div>
    </form>
  );
}

/** What the policy does in the agent's environment. */
function describeSharing(policy: string, agent: AgentView | undefined): string {
  const busy = "If another run has the shared folder, this one";
  if (policy === "exclusive") return `${busy} waits.`;
  const whenConfined = policy === "allow" ? "fails" : "waits";
  if (!agent) return `${busy} does not wait on local or ssh, and ${whenConfined} elsewhere.`;
  if (agent.confined) return `${busy} ${whenConfined}.`;
  return `${busy} does not wait on ${agent.environment}. To take turns, choose exclusive.`;
}
