import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { scripted, startInstallation } from "../support/installation.js";
import { scratchDirectory } from "../support/scratch.js";
import { standIn } from "./stand-in.js";
import { wakelock } from "./wakelock.js";

let wl;
beforeAll(async () => {
  wl = await startInstallation({
    store: "aws",
    runner: false,
    config: { agents: { a: scripted() } },
  });
});
afterAll(() => wl.close());

function newHome() {
  const home = scratchDirectory();
  return { env: { XDG_CONFIG_HOME: home }, file: join(home, "wakelock", "login.json") };
}

describe("with a URL and a token", () => {
  test("later commands use the login, which only its user can read", async () => {
    const { env, file } = newHome();
    const args = ["login", "--url", `${wl.url}/v1/`, "--token", "-", "--json"];
    const result = await wakelock(args, { env, stdin: `${wl.token}\n` });
    expect(result.json()).toMatchObject({ url: wl.url, role: "admin", file });
    expect(result.stdout + result.stderr).not.toContain(wl.token);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(await wakelock(["token", "list"], { env })).toMatchObject({ code: 0 });
  });

  test("a token that is refused leaves the earlier login in place", async () => {
    const { env, file } = newHome();
    await wakelock(["login", "--url", wl.url, "--token", wl.token], { env });
    const result = await wakelock(["login", "--url", wl.url, "--token", "wrong"], { env });
    expect(result.code).toBe(5);
    expect(readFileSync(file, "utf8")).toContain(wl.token);
  });

  test.each([[[]], [["--url", "http://127.0.0.1"]], [["--stack", "S", "--token", "t"]]])(
    "login %j is a mistake of usage",
    async (args) => {
      const result = await wakelock(["login", ...args], newHome());
      expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("--stack") });
    },
  );
});

describe("with a stack", () => {
  async function login(status: number, xml: string, ...args: string[]) {
    const { env, file } = newHome();
    const cloudFormation = await standIn((response) => response.writeHead(status).end(xml));
    const endpoints = {
      AWS_ENDPOINT_URL: wl.aws.endpoint,
      AWS_ENDPOINT_URL_CLOUDFORMATION: cloudFormation.url,
    };
    const command = ["login", "--stack", "Prod", ...args];
    return { file, ...(await wakelock(command, { env: { ...env, ...endpoints } })) };
  }

  function stackWith(outputs: Record<string, string>) {
    const members = Object.entries(outputs).map(
      ([key, value]) =>
        `<member><OutputKey>${key}</OutputKey><OutputValue>${value}</OutputValue></member>`,
    );
    return `<DescribeStacksResponse><DescribeStacksResult><Stacks><member>
      <StackStatus>CREATE_COMPLETE</StackStatus><Outputs>${members.join("")}</Outputs>
    </member></Stacks></DescribeStacksResult></DescribeStacksResponse>`;
  }

  const failure = (code: string, message: string) =>
    `<ErrorResponse><Error><Code>${code}</Code><Message>${message}</Message></Error></ErrorResponse>`;
  const deployed = () => stackWith({ WakelockApiUrl: wl.url, WakelockTableName: wl.aws.name });
  const tokenNames = async () => (await wl.client.listTokens()).items.map(({ name }) => name);

  test("AWS credentials alone make an admin token", async () => {
    const result = await login(200, deployed(), "--name", "ada", "--json");
    expect(result.json()).toMatchObject({ url: wl.url, name: "ada", role: "admin" });
    expect(await tokenNames()).toContain("ada");
  });

  test("a token that cannot be put to use is taken back", async () => {
    const elsewhere = await standIn((response) => response.writeHead(404).end());
    const result = await login(200, deployed(), "--name", "unused", "--url", elsewhere.url);
    expect(elsewhere.requests).toHaveLength(1);
    expect(result.code).not.toBe(0);
    expect(await tokenNames()).not.toContain("unused");
  });

  test.each([
    [400, failure("ValidationError", "Stack with id Prod does not exist"), 4, "in us-east-1"],
    [403, failure("AccessDenied", "Not authorized"), 5, "--profile"],
    [200, stackWith({ Other: "x" }), 4, "has no Wakelock outputs"],
  ])("CloudFormation's answer %i is explained", async (status, xml, code, explanation) => {
    const result = await login(status, xml);
    expect(result).toMatchObject({ code, stderr: expect.stringContaining(explanation) });
    expect(existsSync(result.file)).toBe(false);
  });
});
