import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { IssueStatus } from "../../model/issue.js";
import { useChoices } from "../choices.js";
import { type Binding, names, Select, TextField } from "../parts/fields.js";
import { Page } from "../parts/layout.js";
import { PagedRows } from "../parts/lists.js";
import { IssueRow } from "../parts/rows.js";
import { href } from "../route.js";
import { useSettled } from "../settled.js";
import { NewIssueLink } from "./issue/new-issue.js";

/** A search reads through the issues, so it is repeated seldom. */
const searchEveryMs = 20_000;

export function IssuesPage({ query }: { readonly query: URLSearchParams }): VNode {
  const { projects = [], agents = [] } = useChoices().data ?? {};
  const chosen = (name: string): string => query.get(name) ?? "";
  const [search, setSearch] = useSearchText(chosen("search"));
  const filters = {
    search: chosen("search"),
    status: chosen("status"),
    project: chosen("project"),
    assignee: chosen("assignee"),
  };
  const request = {
    ...filters,
    search: useSettled(filters.search.trim()),
    status: IssueStatus.safeParse(filters.status).data,
  };
  const filter = (name: keyof typeof filters): Binding => ({
    value: filters[name],
    onChange: (value) => location.assign(href.issues({ ...filters, [name]: value })),
  });
  const onSearch = (text: string): void => {
    setSearch(text);
    location.replace(href.issues({ ...filters, search: text }));
  };

  return (
    <Page title="Issues" actions={<NewIssueLink />}>
      <div class="filters">
        <TextField
          label="Search"
          placeholder="Identifier or title"
          value={search}
          onChange={onSearch}
        />
        <Select
          label="Status"
          options={[["", "Any"], ...IssueStatus.options]}
          {...filter("status")}
        />
        <Select label="Project" options={names(projects, "Any")} {...filter("project")} />
        <Select label="Assignee" options={names(agents, "Any")} {...filter("assignee")} />
      </div>
      <div class="card">
        <PagedRows
          name={JSON.stringify(request)}
          first={50}
          everyMs={request.search ? searchEveryMs : undefined}
          list={(client, page) => client.listIssues({ ...request, ...page })}
          empty={
            query.size > 0
              ? "No issue matches."
              : "There are no issues yet. Assign one to an agent, and it starts."
          }
        >
          {(issue) => <IssueRow key={issue.id} issue={issue} />}
        </PagedRows>
      </div>
    </Page>
  );
}

/** The field's text. The address follows it a moment later, and leads it after Back or a link. */
function useSearchText(inAddress: string): [string, (text: string) => void] {
  const [text, setText] = useState(inAddress);
  useLayoutEffect(() => setText(inAddress), [inAddress]);
  return [text, setText];
}
