import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { collect } from "../../client/client.js";
import { IssueStatus } from "../../model/issue.js";
import { useLive } from "../live.js";
import type { Binding } from "../parts/fields.js";
import { names, Select } from "../parts/fields.js";
import { Empty, LeftOut, Loaded, More, Page } from "../parts/layout.js";
import { IssueRow } from "../parts/rows.js";
import { href } from "../route.js";
import { useUser } from "../user.js";
import { useChoices } from "./issue-form.js";

const pageSize = 50;

export function IssuesPage({ query }: { readonly query: URLSearchParams }): VNode {
  const { canOperate } = useUser();
  const { projects = [], agents = [] } = useChoices().data ?? {};
  const [limit, setLimit] = useState(pageSize);
  const chosen = (name: string): string => query.get(name) ?? "";
  const filters = {
    status: chosen("status"),
    project: chosen("project"),
    assignee: chosen("assignee"),
  };

  const live = useLive(query.toString(), (client) => {
    const status = IssueStatus.safeParse(filters.status).data;
    // One extra issue shows whether there are more.
    return collect((page) => client.listIssues({ ...filters, status, ...page }), limit + 1);
  });
  const filter = (name: keyof typeof filters): Binding => ({
    value: filters[name],
    onChange(value: string): void {
      setLimit(pageSize);
      location.hash = href.issues({ ...filters, [name]: value });
    },
  });
  const showMore = (): void => {
    setLimit(limit * 2);
    live.refresh();
  };

  return (
    <Page
      title="Issues"
      actions={
        canOperate && (
          <a class="button primary" href={href.newIssue}>
            New issue
          </a>
        )
      }
    >
      <div class="filters">
        <Select
          label="Status"
          options={[["", "Any"], ...IssueStatus.options]}
          {...filter("status")}
        />
        <Select label="Project" options={names(projects, "Any")} {...filter("project")} />
        <Select label="Assignee" options={names(agents, "Any")} {...filter("assignee")} />
      </div>
      <Loaded live={live}>
        {({ items, unreadable }) => (
          <div class="card">
            <LeftOut unreadable={unreadable} />
            {items.length === 0 && (
              <Empty>
                {query.size > 0
                  ? "No issue matches these filters."
                  : "There are no issues yet. Assign one to an agent, and it starts."}
              </Empty>
            )}
            <ul class="rows">
              {items.slice(0, limit).map((issue) => (
                <IssueRow key={issue.id} issue={issue} />
              ))}
            </ul>
            {items.length > limit && <More onClick={showMore}>Show older issues</More>}
          </div>
        )}
      </Loaded>
    </Page>
  );
}
