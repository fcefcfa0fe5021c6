import type { VNode } from "preact";
import type { ProjectView } from "../../model/operations.js";
import { useLive } from "../live.js";
import { ActionButton, Card, Empty, Facts, Loaded, Page } from "../parts/layout.js";
import { Badge } from "../parts/words.js";
import { href } from "../route.js";

const sharing = new Map([
  ["exclusive", "runs take turns"],
  ["allow", "runs go alongside on local and ssh, and fail elsewhere"],
]);

export function ProjectsPage(): VNode {
  const live = useLive("projects", (client) => client.listProjects());
  return (
    <Page title="Projects">
      <Loaded live={live}>
        {({ items }) =>
          items.length === 0 ? (
            <div class="card">
              <Empty>
                There are no projects. Add one under <code>projects</code> in the config.
              </Empty>
            </div>
          ) : (
            <div class="cards">
              {items.map((project) => (
                <Project key={project.id} project={project} refresh={live.refresh} />
              ))}
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}

function Project({ project, refresh }: { readonly project: ProjectView; refresh(): void }): VNode {
  const {
    id,
    paused,
    cwd,
    repoUrl,
    canIsolate,
    services,
    sharedWorkspaceConcurrency: policy,
  } = project;
  const facts = {
    State: paused && <Badge word="paused" />,
    Trust: project.trust === "trusted" ? null : <Badge word={project.trust} />,
    Folder: cwd ? <code>{cwd}</code> : repoUrl ? "A clone on each runner" : "A managed directory",
    Repository: repoUrl && <code>{repoUrl}</code>,
    "Issues work in":
      project.defaultMode === "isolated_workspace" ? "A worktree each" : "The shared folder",
    Sharing: (
      <>
        <code>{policy}</code>{" "}
        {sharing.get(policy) ?? "runs go alongside on local and ssh, and wait elsewhere"}
      </>
    ),
    "Branches from":
      canIsolate &&
      (project.baseRef ? <code>{project.baseRef}</code> : "The remote's default branch, or HEAD"),
    "Branch name": canIsolate && <code>{project.branchTemplate}</code>,
    Services:
      services.length === 0
        ? "None"
        : services.map(({ name, command }) => (
            <div key={name}>
              {name}: <code>{command}</code>
            </div>
          )),
  };
  const actions = (
    <div class="actions">
      <a href={href.issues({ project: id })}>Issues</a>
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
