import type { VNode } from "preact";
import type { ProjectView, SpendView } from "../../../model/operations.js";
import { compact, count, dollars } from "../../../model/phrases.js";
import { settingKeys as keys } from "../../../model/policy.js";
import { useLive } from "../../live.js";
import { ActionButton, Card, Empty, Facts, Loaded, Page, Problem } from "../../parts/layout.js";
import { Badge } from "../../parts/words.js";
import { href } from "../../route.js";
import { useUser } from "../../user.js";
import { Budgets } from "../overview-cards.js";
import { savedText } from "./policy-draft.js";
import { settingOf } from "./settings.js";
import { Value } from "./value.js";

const spendEveryMs = 15_000;

export function ProjectsPage(): VNode {
  const live = useLive("projects", (client) => client.listProjects());
  const status = useLive(
    "spend",
    (client) => client.getStatus(),
    () => spendEveryMs,
  );
  const spendOf = (id: string): SpendView | undefined =>
    status.data?.spend.find(({ scope }) => scope === `project:${id}`);
  return (
    <Page title="Projects">
      <Problem
        text={
          live.error
            ? undefined
            : status.error && `Spend and budgets cannot be read. ${status.error}`
        }
      />
      <Loaded live={live}>
        {({ items }) =>
          items.length === 0 ? (
            <div class="card">
              <Empty>
                There are no projects. Add one under <code>projects</code> in the config.
              </Empty>
            </div>
          ) : (
            <div class="cards projects">
              {items.map((project) => (
                <Project
                  key={project.id}
                  project={project}
                  spend={spendOf(project.id)}
                  refresh={live.refresh}
                />
              ))}
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}

interface Props {
  readonly project: ProjectView;
  readonly spend: SpendView | undefined;
  refresh(): Promise<void>;
}

function Project({ project, spend, refresh }: Props): VNode {
  const { id, paused, cwd, repoUrl, canIsolate, services, settings } = project;
  const isAdmin = useUser().role === "admin";
  const value = (key: string): VNode => (
    <Value setting={settingOf(key)} text={savedText(settings, settingOf(key))} />
  );
  const ifSet = (key: string): VNode | false => key in settings && value(key);
  const facts = {
    State: paused && <Badge word="paused" />,
    Trust: project.trust === "trusted" ? null : <Badge word={project.trust} />,
    Folder: cwd ? <code>{cwd}</code> : repoUrl ? "A clone on each runner" : "A managed directory",
    Repository: repoUrl && <code>{repoUrl}</code>,
    "Issues work in": value(keys.defaultMode),
    Sharing: (
      <>
        {value(keys.sharing)}
        <p class="faint">{project.sharingEffect}</p>
      </>
    ),
    "Branches from": canIsolate && value(keys.baseRef),
    "Branch name": canIsolate && value(keys.branchTemplate),
    Provision: ifSet(keys.provisionCommand),
    Finish: ifSet(keys.finishCommand),
    Teardown: ifSet(keys.teardownCommand),
    Services:
      services.length > 0 &&
      services.map(({ name }) => (
        <div key={name}>
          {name}: {value(`services.${name}.command`)}
        </div>
      )),
    Verify: value(keys.verifyCommand),
    Reviewer: canIsolate && value(keys.reviewer),
    "Merge when": canIsolate && value(keys.mergeWhen),
    "This month": spend && <ProjectSpend {...spend} />,
  };
  const actions = (
    <div class="actions">
      <a href={href.issues({ project: id })}>Issues</a>
      <a href={href.project(id)}>{isAdmin ? "Edit policy" : "Policy"}</a>
      <ActionButton
        act={(client) => client[paused ? "resume" : "pause"]({ project: id })}
        onDone={refresh}
      >
        {paused ? "Resume" : "Pause"}
      </ActionButton>
    </div>
  );
  return (
    <Card title={id} actions={actions}>
      <Facts of={facts} />
    </Card>
  );
}

function ProjectSpend(spend: SpendView): VNode {
  const { costUsd, runs, tokens, budget, state } = spend;
  return (
    <div class={state === "blocked" ? "bad" : state === "warning" ? "warn" : "busy"}>
      {dollars(costUsd)} · {count(runs, "run")} · {compact(tokens)} tokens{" "}
      {state === "blocked" && <Badge word="budget.blocked" />}
      {budget ? <Budgets {...spend} /> : <p class="faint">No budget</p>}
    </div>
  );
}
