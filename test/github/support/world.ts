/** One repository on the mock GitHub, and what people do in it. */

/** `owner` holds the token. Anyone who is not here has no access at all. */
const roles = { owner: "admin", writer: "write", maintainer: "maintain", triager: "triage" };

export function createWorld(origin: string) {
  const issues = [];
  let lastId = 1000;
  let clockMs = Date.parse("2030-01-01T18:00:00Z");

  /** GitHub's times are whole seconds, and each deed takes one. */
  function now() {
    clockMs += 1000;
    return new Date(clockMs).toISOString().replace(".000", "");
  }

  /** In an organisation everyone is a `MEMBER`, which says nothing of write access. */
  function remark(login, body, url) {
    const id = ++lastId;
    return { id, html_url: `${url}${id}`, user: { login }, body, author_association: "MEMBER" };
  }

  function add(kind, { title = "Fix it", body = "It is broken.", by = "owner" } = {}) {
    const number = issues.length + 1;
    const url = `${origin}/${world.name}/${kind}/${number}`;
    const record = (event, login, more = {}) =>
      issue.events.push({ id: ++lastId, event, actor: { login }, created_at: now(), ...more });
    const issue = {
      number,
      url,
      title,
      body,
      author: by,
      nodeId: `I_${crypto.randomUUID()}`,
      state: "open",
      labels: [],
      events: [],
      comments: [],
      reviews: [],
      reviewComments: [],
      editedAt: null,
      deleted: false,
      pull: undefined,
      label(login = "owner", name = "wakelock") {
        issue.labels.push(name);
        record("labeled", login, { label: { name } });
        return issue;
      },
      unlabel(login = "owner", name = "wakelock") {
        issue.labels = issue.labels.filter((each) => each !== name);
        record("unlabeled", login, { label: { name } });
        return issue;
      },
      close(login = "owner") {
        issue.state = "closed";
        record("closed", login);
      },
      reopen(login = "owner") {
        issue.state = "open";
        record("reopened", login);
      },
      edit(text) {
        Object.assign(issue, { body: text, editedAt: now() });
      },
      rename(login, to) {
        record("renamed", login, { rename: { from: issue.title, to } });
        issue.title = to;
      },
      comment(login, text) {
        const comment = { ...remark(login, text, `${url}#issuecomment-`), created_at: now() };
        issue.comments.push(comment);
        return comment;
      },
      /** A `PENDING` review is sent by giving it another state. */
      review(login, state, text, onLines = []) {
        const review = { ...remark(login, text, `${url}#pullrequestreview-`), state };
        for (const { body: words, ...place } of onLines) {
          const comment = { ...remark(login, words, `${url}#discussion_r`), ...place };
          issue.reviewComments.push({
            ...comment,
            pull_request_review_id: review.id,
            created_at: now(),
          });
        }
        issue.reviews.push(state === "PENDING" ? review : { ...review, submitted_at: now() });
        return issue.reviews.at(-1);
      },
      merge() {
        issue.state = "closed";
        issue.pull.mergedAt = now();
      },
      /** What the bridge has posted. */
      posted: () => issue.comments.map((each) => each.body).filter((text) => /^<!--/.test(text)),
    };
    issues.push(issue);
    return issue;
  }

  const world = {
    name: "acme/app",
    roles: { ...roles },
    allowsDrafts: true,
    /** By commit: the latest run of each check, and the latest status of each context. */
    checkRuns: {},
    statuses: {},
    issues,
    pulls: () => issues.filter(({ pull }) => pull),
    open: (fields?) => add("issues", fields),
    openPull({
      head = "acme:work",
      base = "main",
      draft = true,
      sha = "",
      head_repo = "",
      ...fields
    } = {}) {
      return Object.assign(add("pull", fields), {
        pull: { head, head_repo, base, draft, sha, mergedAt: null, mergeable: null },
      });
    },
  };
  return world;
}
