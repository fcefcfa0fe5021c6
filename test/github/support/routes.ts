/** What the mock GitHub answers, by operation id: `[status, fields]`. */

const baseRoles = { admin: "admin", maintain: "write", write: "write", triage: "read" };
const notFound = [404, { message: "Not Found" }];

function invalid(message) {
  return [422, { message: "Validation Failed", errors: [{ code: "custom", message }] }];
}

function tooLong({ title = "", body = "" }) {
  const over = [...title].length > 256 || [...body].length > 65_536;
  return over ? invalid("title or body is too long") : undefined;
}

function pageOf(items = [], { page = 1, per_page: size = 30 }) {
  return items.slice((page - 1) * size, page * size);
}

function common(issue) {
  const { number, url, state, title, body } = issue;
  return { number, html_url: url, state, title, body, user: { login: issue.author } };
}

function issueView(issue) {
  const labels = issue.labels.map((name) => ({ name }));
  const isPull = issue.pull && { pull_request: { html_url: issue.url } };
  return { ...common(issue), node_id: issue.nodeId, labels, ...isPull };
}

/** `tipOf` gives the commit of a branch in the repository's git remote, if it is there. */
export function createRoutes(world, origin, tipOf) {
  function pullView(issue) {
    const { pull } = issue;
    if (issue.state === "open") pull.sha = tipOf(pull.head.split(":")[1]) ?? pull.sha;
    const branches = { head: { label: pull.head, sha: pull.sha }, base: { ref: pull.base } };
    return { ...common(issue), ...branches, draft: pull.draft, merged_at: pull.mergedAt };
  }

  const onIssue = (answer) => (params, body) => {
    const issue = world.issues[(params.issue_number ?? params.pull_number) - 1];
    if (!issue || (params.pull_number && !issue.pull)) return notFound;
    return issue.deleted ? [410, { message: "This issue was deleted" }] : answer(issue, body);
  };

  return {
    "repos/get": ({ owner, repo }) =>
      repo === "fork"
        ? [200, { full_name: `${owner}/fork`, html_url: origin, default_branch: "main" }]
        : `${owner}/${repo}`.toLowerCase() === world.name
          ? [
              200,
              {
                full_name: world.name,
                html_url: `${origin}/${world.name}`,
                default_branch: "main",
              },
            ]
          : notFound,
    "repos/get-collaborator-permission-level": ({ username }) => {
      if (username === "nobody") return notFound;
      const role = world.roles[username] ?? "read";
      return [200, { permission: baseRoles[role] ?? "read", role_name: role }];
    },
    "issues/list-for-repo": ({ labels, state }) => {
      const has = (issue) =>
        issue.labels.some((name) => name.toLowerCase() === labels.toLowerCase());
      const found = world.issues.filter(
        (each) => !each.deleted && each.state === state && has(each),
      );
      return [200, found.map(issueView)];
    },
    "issues/get": onIssue((issue) => [200, issueView(issue)]),
    "issues/update": onIssue((issue, { state }) => {
      if (state === "closed") issue.close();
      return [200, issueView(issue)];
    }),
    "issues/list-events": onIssue((issue) => [200, issue.events]),
    "issues/list-comments": onIssue((issue) => [200, issue.comments]),
    "issues/create-comment": onIssue((issue, { body }) => {
      if (issue.locked)
        return [403, { message: "Unable to create comment because issue is locked." }];
      return tooLong({ body }) ?? [201, issue.comment("owner", body)];
    }),
    "pulls/list": ({ head, state = "open" }) => {
      const found = world.pulls().filter((each) => each.pull.head === head);
      return [
        200,
        found
          .filter((each) => [each.state, "all"].includes(state))
          .reverse()
          .map(pullView),
      ];
    },
    "pulls/get": onIssue((issue) => [200, { ...pullView(issue), mergeable: issue.pull.mergeable }]),
    "checks/list-for-ref": ({ ref, ...paging }) => [
      200,
      { check_runs: pageOf(world.checkRuns[ref], paging) },
    ],
    "repos/get-combined-status-for-ref": ({ ref, ...paging }) => [
      200,
      { statuses: pageOf(world.statuses[ref], paging) },
    ],
    "pulls/create": (_params, body) => {
      if (!tipOf(body.head.split(":")[1]) || !tipOf(body.base)) return invalid("no such branch");
      if (body.draft && !world.allowsDrafts) {
        return invalid("Draft pull requests are not supported in this repository.");
      }
      if (world.pulls().some(({ pull, state }) => state === "open" && pull.head === body.head)) {
        return invalid(`A pull request already exists for ${body.head}.`);
      }
      return tooLong(body) ?? [201, pullView(world.openPull(body))];
    },
    "pulls/update": onIssue(
      (issue, body) => tooLong(body) ?? [200, pullView(Object.assign(issue, body))],
    ),
    "pulls/list-reviews": onIssue((issue) => [200, issue.reviews]),
    "pulls/list-review-comments": onIssue((issue) => [200, issue.reviewComments]),
  };
}
