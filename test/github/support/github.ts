/** A GitHub on loopback. Every REST request and reply is checked against the description. */
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, vi } from "vitest";
import { scratchDirectory } from "../../support/scratch.js";
import { checkedReply, checkRequest } from "./openapi.js";
import { createRoutes } from "./routes.js";
import { createWorld } from "./world.js";

export const token = "dummy-token";

/** What a test's `intercept` answers in the mock's place. With `landed`, the call takes effect. */
interface Fault {
  status: number;
  message?: string;
  headers?: Record<string, string>;
  landed?: boolean;
}

/** For the current test, which gets a dummy `GH_TOKEN` and a `gh` that is not logged in. */
export async function startGitHub() {
  const violations: string[] = [];
  const server = createServer(async (request, response) => {
    const reply = await answer(request).catch((error) => {
      violations.push(error.message);
      return { status: 400, headers: {}, body: { message: error.message } };
    });
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
    response.end(JSON.stringify(reply.body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const github = Object.assign(createWorld(url), {
    url,
    token,
    /** A bare repository. */
    remote: "",
    requests: [],
    /** The passwords that git sent. */
    gitLogins: [],
    intercept: (_request): Fault | undefined => undefined,
    writes: () => github.requests.filter(({ method, id }) => method !== "GET" && id !== "graphql"),
    ...fakeGh(),
  });
  const routes = createRoutes(github, url, (branch) => {
    const file = join(github.remote, "refs/heads", branch);
    return github.remote && existsSync(file) ? readFileSync(file, "utf8").trim() : undefined;
  });
  onTestFinished(() => {
    server.close().closeAllConnections();
    expect(violations).toEqual([]);
  });

  async function answer(request) {
    const { method, headers } = request;
    const address = new URL(request.url, url);
    const sent = await text(request);
    const body = sent ? JSON.parse(sent) : undefined;
    if (address.pathname.includes(".git/")) return challengeGit(headers);
    if (address.pathname === "/graphql") return lastEdit(body);
    const { operation, params } = checkRequest(method, address, body);
    const seen = { id: operation.operationId, method, params, body, atMs: Date.now(), status: 0 };
    github.requests.push(seen);
    const known = headers.authorization === `token ${github.token}`;
    const fault = known ? github.intercept(seen) : { status: 401, message: "Bad credentials" };
    const run = () => routes[operation.operationId](params, body);
    if (fault?.landed) run();
    const [status, fields] = fault ? [fault.status, { message: fault.message ?? "Fault" }] : run();
    const { page, link } = pageOf(fields, params, address);
    const etag = `W/"${createHash("sha1").update(JSON.stringify(page)).digest("hex")}"`;
    seen.status = status === 200 && headers["if-none-match"] === etag ? 304 : status;
    if (seen.status === 304) return { status: 304, headers: { etag }, body: undefined };
    const replyHeaders = { etag, ...(link && { link }), ...fault?.headers };
    return { status, headers: replyHeaders, body: checkedReply(operation, status, page) };
  }

  /** The one GraphQL query, which the REST description does not cover. */
  function lastEdit({ query, variables }) {
    expect(query).toBe("query ($id: ID!) { node(id: $id) { ... on Issue { lastEditedAt } } }");
    github.requests.push({ id: "graphql", method: "POST", status: 200 });
    const issue = github.issues.find(({ nodeId }) => nodeId === variables.id);
    return { status: 200, headers: {}, body: { data: { node: { lastEditedAt: issue.editedAt } } } };
  }

  function challengeGit({ authorization }) {
    if (authorization) github.gitLogins.push(atob(authorization.replace("Basic ", "")));
    return { status: 401, headers: { "www-authenticate": 'Basic realm="GitHub"' }, body: {} };
  }

  return github;
}

function pageOf(fields, { page = 1, per_page: size = 30 }, address) {
  if (!Array.isArray(fields)) return { page: fields };
  const next = new URL(address);
  next.searchParams.set("page", `${page + 1}`);
  const link = fields.length > page * size ? `<${next}>; rel="next"` : undefined;
  return { page: fields.slice((page - 1) * size, page * size), link };
}

function fakeGh() {
  const bin = join(scratchDirectory(), "bin");
  mkdirSync(bin);
  const script = `#!/bin/sh\necho "$@" > "$0.args"\nexec cat "$0.token"\n`;
  writeFileSync(join(bin, "gh"), script, { mode: 0o755 });
  vi.stubEnv("PATH", `${bin}${delimiter}${process.env.PATH}`);
  vi.stubEnv("GH_TOKEN", token);
  vi.stubEnv("GITHUB_TOKEN", undefined);
  vi.stubEnv("GITHUB_API_URL", undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  return {
    logInToGh: (value: string) => writeFileSync(join(bin, "gh.token"), `${value}\n`),
    ghArguments: () => readFileSync(join(bin, "gh.args"), "utf8").trim(),
  };
}
