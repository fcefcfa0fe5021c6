/** Accounts' credentials and failover, with a real runner and stand-ins for the agents' CLIs. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { ConfigInput } from "../../lib/model/config.js";
import { openSecrets } from "../../lib/runner/machine/secrets.js";
import { type Installation, install, scripted, stores } from "../support/installation.js";

type Accounts = NonNullable<ConfigInput["accounts"]>;

const quota = `result '{"outcome": "quota", "resetAt": "2999-01-01T00:00:00Z"}'`;
const print = (...events: object[]) =>
  `cat <<'END'\n${events.map((each) => JSON.stringify(each)).join("\n")}\nEND`;
const succeeds = {
  claude: print({ type: "result", subtype: "success", num_turns: 1, result: "Done." }),
  codex: print({ type: "turn.completed", usage: {} }),
  process: "",
};
const file = (wl: Installation, assignee = "coder") =>
  wl.client.createIssue({ title: "Work", assignee });

/** Every variable that could decide who is billed. */
const credentials = `
  ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_PROFILE
  ANTHROPIC_IDENTITY_TOKEN_FILE ANTHROPIC_FEDERATION_RULE_ID CLAUDE_CODE_OAUTH_TOKEN
  CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY
  AWS_BEARER_TOKEN_BEDROCK AWS_PROFILE AWS_ROLE_ARN AWS_WEB_IDENTITY_TOKEN_FILE ANTHROPIC_AWS_API_KEY
  GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT ANTHROPIC_FOUNDRY_API_KEY AZURE_CLIENT_SECRET
  OPENAI_API_KEY OPENAI_ORGANIZATION OPENAI_PROJECT CODEX_API_KEY CODEX_ACCESS_TOKEN`
  .trim()
  .split(/\s+/);

/** Returns a function that gives those of the variables that a run on the account finds. */
async function billing(adapter: keyof typeof succeeds, accounts: Accounts, env = {}) {
  for (const name of credentials) vi.stubEnv(name, "inherited");
  onTestFinished(() => void vi.unstubAllEnvs());
  const script = `cat > /dev/null; env > "$CONTROL/$WAKELOCK_AGENT_ID"; ${succeeds[adapter]}`;
  const agent = (account: string) => ({
    adapter,
    command: ["sh", "-c", script, "cli"],
    account,
    env,
  });
  const agents = Object.fromEntries(Object.keys(accounts).map((name) => [name, agent(name)]));
  const wl = await install({ config: { accounts, agents } });
  return async (account: string) => {
    await wl.run(await file(wl, account), "succeeded");
    const found = Object.entries(parseEnv(readFileSync(join(wl.control, account), "utf8")));
    return Object.fromEntries(found.filter(([name]) => credentials.includes(name)));
  };
}

describe("an account's env", () => {
  test.each([
    ["claude", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY"],
    ["codex", "CODEX_ACCESS_TOKEN", "CODEX_API_KEY"],
  ] as const)("replaces all that %s would inherit", async (adapter, own, rival) => {
    const envOn = await billing(adapter, {
      plain: {},
      team: { env: { [own]: "team" } },
      home: { env: {} },
    });
    expect(await envOn("plain")).toMatchObject({ [rival]: "inherited" });
    expect(await envOn("team")).toEqual({ [own]: "team" });
    expect(await envOn("home")).toEqual({});
  });

  test.each(["claude", "codex", "process"] as const)(
    "replaces a %s agent's own credentials for the same provider, and leaves it the others",
    async (adapter) => {
      const anthropic = { ANTHROPIC_AUTH_TOKEN: "agent", CLAUDE_CODE_USE_BEDROCK: "agent" };
      const [openAi, aws] = [{ CODEX_API_KEY: "agent" }, { AWS_PROFILE: "agent" }];
      const accounts: Accounts = {
        key: { env: { ANTHROPIC_API_KEY: "account" } },
        folder: { env: { CODEX_HOME: "/nowhere" } },
        bedrock: { env: { AWS_BEARER_TOKEN_BEDROCK: "account" } },
        openai: { env: { OPENAI_API_KEY: "account" } },
      };
      const envOn = await billing(adapter, accounts, { ...anthropic, ...openAi, ...aws });
      expect(await envOn("key")).toEqual({ ...accounts.key!.env, ...openAi, ...aws });
      expect(await envOn("folder")).toEqual({ ...anthropic, ...aws });
      expect(await envOn("bedrock")).toEqual({ ...accounts.bedrock!.env, ...anthropic, ...openAi });
      const key = { OPENAI_API_KEY: "account", CODEX_API_KEY: "account" };
      expect(await envOn("openai")).toEqual({ ...key, ...anthropic, ...aws });
    },
  );

  test("reaches the quota hook, which can set a secret that is missing", async () => {
    const quotaHook = `echo "$WAKELOCK_ACCOUNT $WAKELOCK_REASON $REGION $ADMIN_KEY [$API_KEY]" > told
      printf fresh-secret | wakelock secret set API_KEY`;
    const env = { REGION: "eu", ADMIN_KEY: { secret: "ADMIN" }, API_KEY: { secret: "API_KEY" } };
    const coder = scripted('test "$API_KEY" = fresh-secret', { account: "team" });
    const wl = await install({
      config: { accounts: { team: { env, quotaHook } }, agents: { coder } },
    });
    openSecrets(wl.data).set("ADMIN", "admin-secret");
    const issue = await file(wl);
    await wl.run(issue, "succeeded");
    expect((await wl.run(issue, "parked")).error?.message).toContain("wakelock secret set API_KEY");
    expect(readFileSync(join(wl.root, "told"), "utf8")).toBe(
      "team provider_auth_failed eu admin-secret []\n",
    );
  });
});

describe.each(stores)("on %s", (store) => {
  test("a run fails over, the commands say how, and no credential shows", async () => {
    const script = `echo "Using $API_KEY"; case "$API_KEY" in
      hush-team) ${quota};; *) hold; result "{\\"costUsd\\": 2, \\"summary\\": \\"Used $API_KEY\\"}";; esac`;
    const wl = await install({
      store,
      config: {
        accounts: {
          team: { env: { API_KEY: "hush-team" } },
          metered: { env: { API_KEY: { secret: "KEY" } }, budget: { monthlyUsd: 2 } },
        },
        agents: { coder: scripted(script, { account: ["team", "metered"] }) },
      },
    });
    openSecrets(wl.data).set("KEY", "hush-metered");
    const said = async (...args: string[]) => (await wl.cli(...args)).stdout.replace(/\s+/g, " ");
    const issue = await file(wl);
    const { runId } = await wl.started(issue, 2);
    expect(await said("status")).toMatch(
      /Running \(1\) WL-1 coder \w+ on metered .* team closed out of quota/,
    );
    wl.releaseAll();
    const runs = await wl.settled(2, issue);
    expect(await said("run", "show", runId)).toContain("Account metered");

    await wl.run(await file(wl), "provider_capacity");
    expect(await said("why", "WL-2")).toMatch(
      /Account team is out of quota.*Account metered has used/,
    );
    expect(await said("account", "show", "metered")).toMatch(
      /Agents coder: team, then metered Month's cost \$2.00 of \$2.00 .* used up/,
    );

    const { client } = wl;
    const logs = await Promise.all(runs.map(async ({ id }) => (await client.readLog(id)).text));
    for (const log of logs) expect(log).toContain("Using [redacted]");
    const views = [
      client.getStatus(),
      client.listAccounts(),
      client.listAgents(),
      client.listComments(issue.id),
    ];
    expect(JSON.stringify([runs, logs, wl.logs, await Promise.all(views)])).not.toContain("hush");
    expect(JSON.stringify(await client.getConfig())).not.toContain("hush-metered");
  });

  test("a limit on Opus leaves Sonnet to work, and an issue can change to it", async () => {
    const text = "You've hit your Opus limit";
    const refuses = print(
      {
        type: "rate_limit_event",
        rate_limit_info: { status: "rejected", rateLimitType: "seven_day_opus" },
      },
      { type: "result", subtype: "success", is_error: true, num_turns: 1, result: text },
    );
    const script = `cat > /dev/null; case "$*" in *"--model opus"*) ${refuses}\nexit 1;; esac; ${succeeds.claude}`;
    const agent = (model: string) => ({
      adapter: "claude" as const,
      command: ["sh", "-c", script, "cli"],
      model,
    });
    const wl = await install({
      store,
      config: { agents: { big: agent("opus"), small: agent("sonnet") } },
    });
    const created = await wl.cli(
      "issue",
      "create",
      "Hard",
      "-a",
      "small",
      "--model",
      "opus",
      "--json",
    );
    const issue = JSON.parse(created.stdout);
    await wl.run(issue, "parked");
    await wl.run(await file(wl, "big"), "provider_capacity");
    await wl.run(await file(wl, "small"), "succeeded");
    expect((await wl.cli("account", "list")).stdout).toMatch(/claude-local +open +opus closed/);

    await wl.cli("issue", "update", issue.identifier, "--no-model");
    expect(await wl.run(issue, "succeeded")).toMatchObject({ model: "sonnet" });
  });
});
