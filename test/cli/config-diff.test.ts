import { expect, test } from "vitest";
import { diffConfigs } from "../../lib/cli/config-diff.js";
import { Config, type ConfigInput } from "../../lib/model/config.js";

function diff(before: ConfigInput, after: ConfigInput) {
  return diffConfigs(Config.parse(before), Config.parse(after));
}

test("a new entry shows only what it sets, and one that went is one change", () => {
  const before = { agents: { old: { adapter: "codex" } } } as const;
  const after = { agents: { coder: { adapter: "claude", timeout: "1h" } } } as const;
  expect(diff(before, { ...after, projects: { app: {} } })).toEqual([
    { path: "agents.coder.adapter", kind: "added", after: "claude" },
    { path: "agents.coder.timeout", kind: "added", after: "1h" },
    { path: "agents.old", kind: "removed" },
    { path: "projects.app", kind: "added", after: {} },
  ]);
});

test("a default that a new entry leaves out is no change, and the entry is still listed", () => {
  expect(diffConfigs({}, { projects: { web: {}, api: { prefix: "API" } } })).toEqual([
    { path: "projects.web", kind: "added", after: {} },
    { path: "projects.api.prefix", kind: "added", after: "API" },
  ]);
});

test("writing out a default is no change", () => {
  expect(diff({}, { settings: { lease: "2m" } })).toEqual([]);
});

test("a value that may be a credential is shown to have changed, but not to what", () => {
  const config = (secret: string): ConfigInput => ({
    settings: {
      webhookUrl: `https://example.com/${secret}`,
      webhookSecret: `whsec_${secret.repeat(8)}`,
    },
    accounts: { team: { env: { KEY: secret } } },
    agents: { coder: { adapter: "claude", env: { KEY: secret } } },
    projects: {
      app: {
        workspace: { repoUrl: `https://me:${secret}@example.com/app.git` },
        merge: { env: { TOKEN: secret } },
      },
    },
  });
  for (const changes of [diff(config("hush1"), config("hush2")), diff({}, config("hush1"))]) {
    expect(changes.map(({ path }) => path)).toEqual(
      expect.arrayContaining([
        "settings.webhookUrl",
        "agents.coder.env.KEY",
        "accounts.team.env.KEY",
      ]),
    );
    expect(JSON.stringify(changes)).not.toContain("hush");
  }
});
