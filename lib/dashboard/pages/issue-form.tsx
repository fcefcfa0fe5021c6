import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Client } from "../../client/client.js";
import { Concurrency } from "../../model/config.js";
import { Priority } from "../../model/fields.js";
import { IssueStatus } from "../../model/issue.js";
import { useFeedback } from "../feedback.js";
import { blankDraft, type Choices, type Draft, requestOf, withProject } from "../issue-draft.js";
import { type Live, newKey, useLive, useMutation } from "../live.js";
import type { Binding } from "../parts/fields.js";
import { names, type Option, onSubmit, Select, TextField } from "../parts/fields.js";
import { Loaded, Page, Problem } from "../parts/layout.js";
import { href } from "../route.js";

export function useChoices(): Live<Choices> {
  const load = async (client: Client): Promise<Choices> => {
    const [projects, agents] = await Promise.all([client.listProjects(), client.listAgents()]);
    return { projects: projects.items, agents: agents.items };
  };
  return useLive("choices", load, () => undefined);
}

export function NewIssuePage(): VNode {
  const [idempotencyKey] = useState(newKey);
  const showFeedback = useFeedback();
  return (
    <Page title="New issue">
      <Loaded live={useChoices()}>
        {(choices) => (
          <IssueForm
            choices={choices}
            initial={blankDraft(choices)}
            verb="Create issue"
            onCancel={() => location.assign(href.issues())}
            save={async (client, draft) => {
              const issue = await client.createIssue({
                ...requestOf(draft, choices),
                title: draft.title,
                idempotencyKey,
              });
              location.assign(href.issue(issue.identifier));
              showFeedback(issue);
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}

interface FormProps {
  readonly choices: Choices;
  /** Read once, so that a poll does not overwrite what the user is typing. */
  readonly initial: Draft;
  readonly verb: string;
  save(client: Client, draft: Draft, initial: Draft): Promise<void>;
  onCancel(): void;
}

export function IssueForm({ choices, verb, save, onCancel, ...props }: FormProps): VNode {
  const [initial] = useState(props.initial);
  const [draft, setDraft] = useState(initial);
  const action = useMutation();
  const bind = (name: keyof Draft): Binding => ({
    value: draft[name],
    onChange: (value: string) => setDraft((old) => ({ ...old, [name]: value })),
  });

  const project = choices.projects.find(({ id }) => id === draft.project);
  const workspaces: Option[] = [
    ["shared_workspace", project?.cwd ? "Shared folder" : "Managed directory"],
  ];
  if (project?.canIsolate) workspaces.push(["isolated_workspace", "Its own worktree"]);
  if (draft.parent || initial.workspace === "reuse_existing")
    workspaces.push(["reuse_existing", "Its parent's"]);

  // As in the API, a new child works where its parent does, unless it is feedback otherwise.
  function setParent(parent: string): void {
    const { workspace } = withProject(draft, choices, draft.project);
    const isFirst =
      initial.title === "" && draft.parent === "" && draft.workspace === workspace && project;
    if (
      parent === "" &&
      initial.workspace !== "reuse_existing" &&
      draft.workspace === "reuse_existing"
    ) {
      setDraft({ ...draft, parent, workspace });
    } else {
      setDraft({ ...draft, parent, workspace: isFirst ? "reuse_existing" : draft.workspace });
    }
  }

  return (
    <form
      class="card form"
      onSubmit={onSubmit(() => action.run((client) => save(client, draft, initial)))}
    >
      <TextField label="Title" required {...bind("title")} />
      <TextField
        label="Description"
        rows={7}
        hint="The agent takes this as its instructions."
        {...bind("description")}
      />
      <div class="grid">
        <Select
          label="Project"
          options={names(choices.projects, "None")}
          value={draft.project}
          onChange={(name) => setDraft(withProject(draft, choices, name))}
        />
        <Select label="Assignee" options={names(choices.agents, "Nobody")} {...bind("assignee")} />
        <Select label="Status" options={IssueStatus.options} {...bind("status")} />
        <Select label="Priority" options={Priority.options} {...bind("priority")} />
        <TextField label="Parent" hint="Such as APP-12" value={draft.parent} onChange={setParent} />
        <TextField label="Blocked by" hint="Such as APP-3, APP-4" {...bind("blockedBy")} />
        <Select
          label="Workspace"
          options={workspaces}
          hint="Starts as the project's default"
          {...bind("workspace")}
        />
        {draft.workspace !== "isolated_workspace" && (
          <Select
            label="Sharing"
            options={Concurrency.options}
            hint="When another run has the folder"
            {...bind("concurrency")}
          />
        )}
      </div>
      <Problem text={action.error} />
      <div class="actions">
        <button type="submit" class="primary" aria-busy={action.busy}>
          {verb}
        </button>
        <button type="button" onClick={onCancel}>
          Cancel
        </button>
      </div>
    </form>
  );
}
