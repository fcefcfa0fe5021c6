import { describe, expect, test, vi } from "vitest";
import { GitHubApi } from "../../lib/github/api.js";
import { RateLimited } from "../../lib/github/errors.js";
import { rateLimitWaitMs } from "../../lib/github/rate-limit.js";
import { GitHubRepository } from "../../lib/github/repository.js";
import * as resources from "../../lib/github/resources.js";
import { startGitHub } from "./support/github.js";
import { checkedReply, checkRequest, jsonOf, operations, resolve } from "./support/openapi.js";

async function setUp(writeGapMs: number | undefined = 0) {
  const github = await startGitHub();
  const api = new GitHubApi({ apiUrl: `${github.url}/`, writeGapMs });
  return { github, open: (name = "acme/app") => GitHubRepository.open(api, name) };
}

describe("GitHub's description", () => {
  const schemas = {
    "repos/get": resources.RepositoryInfo,
    "repos/get-collaborator-permission-level": resources.Permission,
    "issues/list-for-repo": resources.GitHubIssue.array(),
    "issues/get": resources.GitHubIssue,
    "issues/update": resources.GitHubIssue,
    "issues/list-events": resources.IssueEvent.array(),
    "issues/list-comments": resources.GitHubComment.array(),
    "issues/create-comment": resources.GitHubComment,
    "pulls/list": resources.PullRequest.array(),
    "pulls/get": resources.PullRequest,
    "checks/list-for-ref": resources.CheckRunPage,
    "repos/get-combined-status-for-ref": resources.CombinedStatus,
    "pulls/create": resources.PullRequest,
    "pulls/update": resources.PullRequest,
    "pulls/list-reviews": resources.Review.array(),
    "pulls/list-review-comments": resources.ReviewComment.array(),
  };

  test.each(operations)("its own example reply to $operationId is understood", (operation) => {
    const [example] = Object.values(jsonOf(Object.values(operation.responses)[0]).examples);
    const { value } = resolve(example);
    const schema = schemas[operation.operationId];
    const parsed = schema.parse(value.$ref ? resolve(value).value : value);
    expect(schema.parse(parsed)).toEqual(parsed);
  });

  test("the mock refuses requests and replies that it does not allow", () => {
    const at = (path) => new URL(`http://127.0.0.1/repos/acme/app${path}`);
    expect(() => checkRequest("GET", at("/issues?label=x"))).toThrow("no parameter label");
    expect(() => checkRequest("GET", at("/issues?state=any"))).toThrow("allowed values");
    expect(() => checkRequest("POST", at("/pulls"), { head: "x" })).toThrow("property 'base'");
    const { operation } = checkRequest("GET", at("/issues/1"));
    expect(() => checkedReply(operation, 200, { number: "1" })).toThrow("must be integer");
    expect(() => checkedReply(operation, 200, { editor: "x" })).toThrow("no field editor");
    expect(() => checkedReply(operation, 201, {})).toThrow("not in the description");
  });
});

describe("reading", () => {
  test("a list is read to its end, also when it grows past a full page", async () => {
    const { github, open } = await setUp();
    const issue = github.open();
    const repository = await open();
    for (let n = 0; n < 100; n++) issue.comment("owner", `${n}`);
    expect(await repository.listComments(1)).toHaveLength(100);
    for (let n = 100; n < 205; n++) issue.comment("owner", `${n}`);
    const bodies = (await repository.listComments(1)).map(({ body }) => Number(body));
    expect(bodies).toEqual([...Array(205).keys()]);
  });

  test("a repository that the token cannot see is named, with the fix", async () => {
    const { open } = await setUp();
    await expect(open("acme/other")).rejects.toThrow(/no repository acme\/other.*Check the name/);
  });

  test("a token that may not ask about permissions is a fault, not a no", async () => {
    const { github, open } = await setUp();
    const repository = await open();
    github.intercept = () => ({ status: 403, message: "Must have push access" });
    await expect(repository.canWrite("writer")).rejects.toThrow("Must have push access");
  });
});

describe("the token", () => {
  test("comes from gh without GH_TOKEN, and is asked for again once it is refused", async () => {
    const { github, open } = await setUp();
    vi.stubEnv("GH_TOKEN", undefined);
    await expect(open()).rejects.toThrow("Set GH_TOKEN, or run `gh auth login");
    github.logInToGh("expired");
    await expect(open()).rejects.toThrow(/401.*Renew GH_TOKEN/);
    github.logInToGh(github.token);
    expect((await open()).info.full_name).toBe("acme/app");
    expect(github.ghArguments()).toBe(`auth token --hostname ${new URL(github.url).host}`);
  });

  test("is never quoted when it is malformed", async () => {
    const { open } = await setUp();
    vi.stubEnv("GH_TOKEN", "sec\nret");
    await expect(open()).rejects.toThrow(/^The GitHub token is empty or has a stray character/);
  });
});

describe("rate limits", () => {
  const date = "Tue, 01 Jan 2030 00:00:00 GMT";
  const spent = { date, "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1893456600" };
  const secondary = "You have exceeded a secondary rate limit.";

  test.each([
    ["a spent primary limit, by GitHub's clock", { status: 403, headers: spent }, 0, 600],
    ["the last call that the limit allows", { status: 200, headers: spent }, 0, 600],
    ["retry-after", { status: 429, headers: { "retry-after": "7" } }, 3, 7],
    ["both", { status: 403, headers: { ...spent, "retry-after": "7" } }, 0, 600],
    ["a secondary limit with no time", { status: 403, headers: {}, message: secondary }, 0, 60],
    ["the third such in a row", { status: 403, headers: {}, message: secondary }, 2, 240],
    ["a long series", { status: 429, headers: {} }, 40, 3600],
    ["a plain refusal", { status: 403, headers: {}, message: "Forbidden" }, 0, 0],
  ])("the wait after %s", (_name, answer, strikes, seconds) => {
    expect(rateLimitWaitMs(answer, strikes)).toBe(seconds * 1000);
  });

  test("no call is sent while one holds", async () => {
    const { github, open } = await setUp();
    github.intercept = () => ({ status: 403, message: secondary });
    await expect(open()).rejects.toBeInstanceOf(RateLimited);
    await expect(open()).rejects.toBeInstanceOf(RateLimited);
    expect(github.requests).toHaveLength(1);
  });

  test("writes are spaced, even when they are asked for together", async () => {
    const { github, open } = await setUp(300);
    github.open();
    const repository = await open();
    await Promise.all([repository.createComment(1, "one"), repository.createComment(1, "two")]);
    const [first, second] = github.writes();
    expect(second.atMs - first.atMs).toBeGreaterThan(290);
  });
});
