/** Which credential the real CLIs send when an agent has several accounts. */
import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { ConfigInput } from "../../lib/model/config.js";
import { type Cli, clis } from "../runner/adapters/invoke.js";
import { install } from "../support/installation.js";
import { scratchDirectory } from "../support/scratch.js";
import { write } from "../support/site.js";
import { startProvider } from "./provider.js";
import { offlineAgent, quotaRefusal } from "./real-cli.js";

const inThreeDays = () => Date.now() - (Date.now() % 60_000) + 3 * 86_400_000;

/** A rival credential is everywhere: in the runner's variables, the agent's `env` and the home. */
async function installAmongRivals(cli: Cli, accounts: NonNullable<ConfigInput["accounts"]>) {
  const provider = await startProvider();
  onTestFinished(provider.close);
  const home = scratchDirectory();
  const settings = {
    apiKeyHelper: "echo helper-key",
    env: { ANTHROPIC_AUTH_TOKEN: "settings-token", ANTHROPIC_API_KEY: "settings-key" },
  };
  write(home, ".claude/settings.json", JSON.stringify(settings));
  write(home, ".claude.json", JSON.stringify({ primaryApiKey: "home-key" }));
  write(home, ".codex/auth.json", JSON.stringify({ OPENAI_API_KEY: "home-key" }));
  const inherited = { HOME: home, ANTHROPIC_AUTH_TOKEN: "shell-token", CODEX_API_KEY: "shell-key" };
  for (const [name, value] of Object.entries(inherited)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());

  const offline = offlineAgent(cli, provider.url);
  // With this, Codex chooses among its logins as it does for OpenAI itself.
  const args = offline.args.map((each) =>
    each.replace('env_key="MOCK_KEY"', "requires_openai_auth=true"),
  );
  const env = { ...offline.env, ANTHROPIC_API_KEY: "agent-key", CODEX_API_KEY: "agent-key" };
  const coder = { adapter: cli, ...offline, args, env, account: Object.keys(accounts) };
  const wl = await install({
    config: { accounts, agents: { coder }, projects: { app: { workspace: { cwd: "app" } } } },
  });
  const file = (model?: string) =>
    wl.client.createIssue({ title: "Work", project: "app", assignee: "coder", model });
  return { wl, provider, file };
}

const variables = {
  claude: ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY"],
  codex: ["CODEX_API_KEY", "OPENAI_API_KEY"],
} as const;

describe.each(clis)("the real %s", (cli) => {
  const [first, second] = variables[cli];

  it("sends only its account's credential, and goes on in its session on the next", async () => {
    const { wl, provider, file } = await installAmongRivals(cli, {
      team: { env: { [first]: "team-credential" } },
      metered: { env: { [second]: "metered-credential" } },
    });
    const refusal = quotaRefusal(cli, inThreeDays());
    provider.play({ run: "git log --format=marker-%s" }, refusal, { say: "Carried on." });
    const issue = await file();
    const resumed = await wl.run(issue, "succeeded");
    expect(provider.credentials).toEqual([
      "team-credential",
      "team-credential",
      "metered-credential",
    ]);
    expect(resumed).toMatchObject({ account: "metered", usage: { tokens: 110 } });
    expect(provider.requests.at(-1)).toContain("marker-Start");
    const sessionOf = async ({ id }: { id: string }) =>
      /^\[session\] (\S+)/m.exec((await wl.client.readLog(id)).text)![1];
    expect(await sessionOf(resumed)).toBe(await sessionOf(await wl.run(issue, "parked")));
  });

  it("uses the login in a folder that the account names, and starts a new session there", async () => {
    const folder = scratchDirectory();
    write(folder, "settings.json", JSON.stringify({ env: { ANTHROPIC_API_KEY: "folder-key" } }));
    write(folder, "auth.json", JSON.stringify({ OPENAI_API_KEY: "folder-key" }));
    const { wl, provider, file } = await installAmongRivals(cli, {
      team: { env: { [first]: "team-credential" } },
      other: { env: { [cli === "claude" ? "CLAUDE_CONFIG_DIR" : "CODEX_HOME"]: folder } },
    });
    const refusal = quotaRefusal(cli, inThreeDays());
    provider.play({ run: "git log --format=marker-%s" }, refusal, { say: "Began again." });
    await wl.run(await file(), "succeeded");
    expect(provider.credentials.slice(2)).toEqual(["folder-key"]);
    expect(provider.requests.at(-1)).not.toContain("marker-Start");
  });

  it("closes only an issue's own model when the provider limits that", async () => {
    const { wl, provider, file } = await installAmongRivals(cli, {
      team: { env: { [first]: "team-credential" } },
    });
    const model = cli === "claude" ? "opus" : "gpt-large";
    const refusal = quotaRefusal(cli, inThreeDays());
    const headers = {
      ...refusal.headers,
      "anthropic-ratelimit-unified-representative-claim": "seven_day_opus",
      "x-codex-active-limit": "codex_large",
      "x-codex-large-limit-name": model,
    };
    const modelIn = (body: string) => JSON.parse(body).model as string;
    provider.play((body) =>
      modelIn(body).includes(model) ? { ...refusal, headers } : { say: "Done." },
    );
    await wl.run(await file(model), "parked");
    expect(await wl.client.getAccount("team")).toMatchObject({
      state: "open",
      models: [{ model, state: "closed" }],
    });
    await wl.run(await file(cli === "claude" ? "sonnet" : "gpt-small"), "succeeded");
  });
});
