import { execFileSync } from "node:child_process";
import { describe, expect, onTestFinished, test } from "vitest";
import type { ConfigInput } from "../../lib/model/config.js";
import { settingKeys as keys, type PolicyRequest } from "../../lib/model/policy.js";
import { editPolicy } from "../../lib/plane/requests/edit-policy.js";
import { kinds } from "../../lib/plane/store/kinds.js";
import { step } from "../../lib/plane/store/step.js";
import { isBranchName } from "../../lib/rules/branch-name.js";
import { stores } from "../contract/stores.js";
import { agent, baseConfig, createWorld, type World } from "../support/world.js";

async function edit(
  { client }: World,
  settings: PolicyRequest["settings"],
  { project = "iso", ...more } = {},
) {
  const { revision } = await client.getPolicy(project);
  return client.updatePolicy(project, { ifRevision: revision, settings, ...more });
}

const stored = async ({ client }: World, project = "iso") =>
  (await client.getConfig()).config.projects[project];
const withIso = (fields: object): ConfigInput => ({
  ...baseConfig,
  projects: { ...baseConfig.projects, iso: { ...baseConfig.projects.iso, ...fields } },
});
const withBase = (baseRef: string) =>
  withIso({
    executionWorkspacePolicy: { defaultMode: "isolated_workspace", workspaceStrategy: { baseRef } },
  });
const overwrites = { status: 409, code: "would_overwrite_edit" };

describe.each(stores)("on $name", ({ open }) => {
  async function prepare() {
    const store = await open();
    onTestFinished(store.close);
    return createWorld({}, { onTable: store.table });
  }

  test("every setting can be edited, and the next run is given it", async () => {
    const world = await prepare();
    const settings = {
      [keys.sharing]: "exclusive",
      [keys.baseRef]: "origin/next",
      [keys.branchTemplate]: "agents/{{issue.identifier}}",
      [keys.worktreeParentDir]: "/trees",
      [keys.copyFiles]: [".env"],
      [keys.provisionCommand]: "npm ci",
      [keys.finishCommand]: "git push",
      [keys.teardownCommand]: "make clean",
      [keys.commandTimeout]: "5m",
      [keys.verifyCommand]: "npm test",
      [keys.verifyAttempts]: 5,
      [keys.verifyTimeout]: "1h",
      [keys.reviewer]: "reviewer",
      [keys.reviewRounds]: 1,
      [keys.mergeWhen]: "approved",
      [keys.mergePush]: true,
      "services.constructor.command": "npm start",
      "services.constructor.readyPath": "/health",
      "services.constructor.readyTimeout": "2m",
    };
    const { changes, revision } = await edit(world, settings);
    expect(changes.map(({ setting, after }) => [setting, after])).toEqual(Object.entries(settings));
    expect(await world.client.getPolicy("ISO")).toMatchObject({
      revision,
      settings: { ...settings, [keys.defaultMode]: "isolated_workspace" },
      edits: [
        { revision, author: "tester", createdAt: expect.stringMatching(/^2026-03-10T12:00/) },
      ],
    });

    await edit(world, { verify: null, review: null, merge: null, [keys.copyFiles]: null });
    await world.issue();
    expect(await world.start()).toMatchObject({
      workspace: {
        path: "/trees/ISO-1",
        branch: "agents/ISO-1",
        strategy: { provisionCommand: "npm ci" },
      },
      services: { constructor: { command: "npm start" } },
    });
  });

  test("of two edits on one revision one is refused, and a repeat of the other does nothing", async () => {
    const world = await prepare();
    const { revision: ifRevision } = await world.client.getPolicy("iso");
    const send = (base: string) =>
      world.client.updatePolicy("iso", { ifRevision, settings: { [keys.baseRef]: base } });
    const results = await Promise.all(
      ["a", "b"].map((base) =>
        send(base).then(
          () => base,
          ({ code }) => code,
        ),
      ),
    );
    const winner = (await world.client.getPolicy("iso")).settings[keys.baseRef];
    expect(results.toSorted()).toEqual([winner, "config_changed"]);
    expect(await send(winner)).toMatchObject({ changed: false });
    await expect(send("c")).rejects.toMatchObject({ status: 409, code: "config_changed" });
  });

  test("an apply may overwrite only the edits that its file has pulled, unless it is forced", async () => {
    const world = await prepare();
    const apply = (config: ConfigInput, more = {}) => world.client.applyConfig({ config, ...more });
    const first = await edit(world, { [keys.baseRef]: "next" });
    for (const dryRun of [true, false]) {
      await expect(apply(baseConfig, { dryRun })).rejects.toMatchObject({
        ...overwrites,
        message: expect.stringMatching(
          /tester changed baseRef of project iso at 2026-03-10 12:00 UTC.*config pull/s,
        ),
      });
    }
    // A file that has the value may change anything else. That does not let a stale one in.
    await apply({ ...withBase("next"), settings: { lease: "5m" } });
    await expect(apply(baseConfig)).rejects.toMatchObject(overwrites);
    await expect(apply({ projects: {} })).rejects.toMatchObject(overwrites);
    for (const pulledRevision of [crypto.randomUUID(), "nonsense"])
      await expect(apply(baseConfig, { pulledRevision })).rejects.toMatchObject(overwrites);

    const second = await edit(world, { [keys.verifyCommand]: "true" });
    await expect(apply(withBase("mine"), { pulledRevision: first.revision })).rejects.toMatchObject(
      {
        message: expect.not.stringContaining("baseRef"),
      },
    );
    await apply(withBase("mine"), { pulledRevision: second.revision });
    expect((await world.client.getConfig()).edits).toBeUndefined();

    await edit(world, { [keys.baseRef]: "again" });
    expect(await apply(baseConfig, { force: true })).toMatchObject({
      overwritten: [{ settings: [keys.baseRef] }],
    });
    const { items } = await world.client.listRevisions();
    expect(items.map(({ author }) => author)).toEqual(Array(7).fill("tester"));
    expect(items.at(-2)).toMatchObject({ id: first.revision });
  });
});

test("an edit counts as later than a pull even if the clock has gone back", async () => {
  const world = await createWorld();
  const { revision: pulledRevision } = await edit(world, { [keys.baseRef]: "a" });
  const { now } = world.plane;
  world.plane.now = () => now() - 60_000;
  await editPolicy(
    world.plane,
    "iso",
    { ifRevision: pulledRevision, settings: { [keys.baseRef]: "b" } },
    "ada",
  );
  await expect(
    world.client.applyConfig({ config: withBase("a"), pulledRevision }),
  ).rejects.toMatchObject(overwrites);
});

test("one refusal names both things that --force would do", async () => {
  const world = await createWorld();
  await edit(world, { [keys.baseRef]: "next" });
  await world.issue();
  await expect(world.client.applyConfig({ config: {} })).rejects.toThrow(
    /overwrite an edit.*strand work: ISO-1/s,
  );
});

test("a first setting does not turn a project's worktrees off", async () => {
  const world = await createWorld();
  const { changes, notes } = await edit(world, { [keys.sharing]: "exclusive" });
  expect([changes.length, notes]).toEqual([1, [expect.stringContaining("isolated_workspace")]]);
  await world.issue();
  expect((await world.start()).workspace.kind).toBe("worktree");
});

test.each([
  [{ [keys.sharing]: "exclusiv" }, keys.sharing, /Did you mean "exclusive"/],
  [{ [keys.branchTemplate]: "{{title}}" }, keys.branchTemplate, /no placeholder "title"/],
  [
    { [keys.branchTemplate]: "my {{issue.identifier}}" },
    keys.branchTemplate,
    /"my ISO-12", which git refuses/,
  ],
  [{ [keys.baseRef]: "--force" }, keys.baseRef, /leading dash/],
  [{ [keys.worktreeParentDir]: "trees" }, keys.worktreeParentDir, /absolute/],
  [{ [keys.worktreeParentDir]: "/src/app/trees" }, keys.worktreeParentDir, /nested/],
  [{ [keys.copyFiles]: ["../x"] }, keys.copyFiles, /outside the checkout/],
  [{ [keys.provisionCommand]: "a\0b" }, keys.provisionCommand, /control/],
  [{ [keys.verifyAttempts]: 2 }, keys.verifyCommand, /is required/],
  [{ [keys.reviewRounds]: "two" }, keys.reviewRounds, /must be a number/],
  [{ [keys.reviewer]: "nobody" }, keys.reviewer, /no agent "nobody"/],
  [{ [keys.mergeWhen]: "verified" }, keys.mergeWhen, /nothing has tested/],
  [
    { "services.__proto__.command": "x" },
    "services.__proto__.command",
    /the name must be a letter/,
  ],
  [{ "merge.env.TOKEN": "x" }, "merge.env.TOKEN", /cannot be edited here/],
  [{ trust: "trusted" }, "trust", /cannot be edited here/],
  [{ verify: "npm test" }, "verify", /is a section/],
])("%j is refused, and nothing is saved", async (settings, setting, message) => {
  const world = await createWorld();
  const before = await world.client.getConfig();
  expect((await edit(world, settings, { dryRun: true })).errors).toEqual([
    { setting, message: expect.stringMatching(message) },
  ]);
  await expect(edit(world, settings)).rejects.toMatchObject({
    status: 400,
    message: expect.stringMatching(message),
  });
  expect(await world.client.getConfig()).toEqual(before);
});

test("a dry run saves nothing, and an edit past the config's limit is refused", async () => {
  const world = await createWorld();
  const before = await world.client.getConfig();
  expect(await edit(world, { [keys.sharing]: "serialize" }, { dryRun: true })).toMatchObject({
    changes: [{ setting: keys.sharing, before: "auto", after: "serialize" }],
    warnings: [{ setting: keys.sharing, message: expect.stringContaining("no effect on local") }],
  });
  const huge = { [keys.finishCommand]: "x".repeat(310_000) };
  await expect(edit(world, huge, { dryRun: true })).rejects.toMatchObject({ status: 413 });
  expect(await world.client.getConfig()).toEqual(before);
});

test("a run's token can neither read nor edit a policy", async () => {
  const world = await createWorld();
  await world.issue();
  const { client } = await world.start();
  const { revision: ifRevision } = await world.client.getPolicy("iso");
  await expect(client.getPolicy("iso")).rejects.toMatchObject({ status: 403 });
  await expect(client.updatePolicy("iso", { ifRevision, settings: {} })).rejects.toMatchObject({
    status: 403,
  });
});

test("hidden values are in no reply, and outlast every edit", async () => {
  const clone = "git clone https://bot:s3cret@git.example/a";
  const merge = { push: true, env: { TOKEN: "s3cret", KEY: { secret: "s3cret" } } };
  const world = await createWorld({
    ...withIso({ merge, verify: { command: clone }, services: { web: { command: clone } } }),
    agents: { coder: agent({ env: { KEY: "s3cret" } }) },
  });
  const shown = (await world.client.getPolicy("iso")).settings[keys.verifyCommand];
  expect(shown).toBe("git clone https://(hidden)@git.example/a");
  const replies = [
    await world.client.listProjects(),
    await world.client.getPolicy("iso"),
    await edit(world, { [keys.verifyCommand]: `${shown} && make`, [keys.mergePush]: false }),
    await edit(world, { merge: null }).catch(String),
    await edit(world, {
      [keys.verifyCommand]: shown.replace("git.example", "other.example"),
    }).catch(String),
    await edit(world, { [keys.finishCommand]: shown }).catch(String),
    await world.client.applyConfig({ config: baseConfig }).catch(String),
  ];
  expect(JSON.stringify(replies)).not.toContain("s3cret");
  expect(replies.slice(3, 6)).toEqual(
    [/has env.*would be lost/, /Type them again/, /Type them again/].map((text) =>
      expect.stringMatching(text),
    ),
  );
  expect(await stored(world)).toMatchObject({
    merge: { ...merge, push: false },
    verify: { command: `${clone} && make` },
  });
  expect((await world.client.getConfig()).config.agents.coder.env).toEqual({ KEY: "s3cret" });
});

test("a key that a newer version stored, such as a service's env, is not lost to an edit", async () => {
  const world = await createWorld();
  const config = withIso({ services: { web: { command: "serve", env: { KEY: "s3cret" } } } });
  await step(world.plane, async (tx) => {
    const { id } = tx.put(kinds.revision, { id: crypto.randomUUID(), config });
    tx.put(kinds.installation, { ...(await tx.get(kinds.installation, "current")), revision: id });
  });
  expect(JSON.stringify(await world.client.getPolicy("iso"))).not.toContain("s3cret");
  await expect(edit(world, { [keys.baseRef]: "next" })).rejects.toThrow(
    "stored projects.iso.services.web.env, which an edit would lose",
  );
});

test.each(
  ["auto", "serialize", "allow", "exclusive"].flatMap((policy) =>
    ["local", "box"].map((name) => [policy, name]),
  ),
)("what %s is said to do on %s is what admission does", async (policy, environment) => {
  const world = await createWorld({
    environments: { local: { kind: "local" }, box: { kind: "sandbox" }, idle: { kind: "local" } },
    agents: { local: agent(), box: agent({ environment: "box" }) },
  });
  await world.connect("box");
  const { choices } = await world.client.getPolicy("app");
  const { effect } = choices[keys.sharing].find(({ value }) => value === policy);
  await edit(world, { [keys.sharing]: policy }, { project: "app" });
  await world.issue({ project: "app", assignee: environment });
  const { status } = await world.run(await world.issue({ project: "app", assignee: environment }));
  const words = {
    claimed: /at the same time/,
    deferred: /take turns|waits/,
    failed: /fails if the shared folder is in use/,
  };
  expect(
    effect.split("On ").find((sentence) => sentence.split(",")[0].includes(environment)),
  ).toMatch(words[status]);
  expect(effect).not.toContain("idle");
});

test("a choice that cannot work in the project says why", async () => {
  const world = await createWorld({
    projects: {
      bare: {},
      open: { workspace: { repoUrl: "https://git.example/a" }, trust: "untrusted" },
    },
  });
  const effects = async (project: string, key: string) =>
    (await world.client.getPolicy(project)).choices[key].map(({ effect }) => effect);
  expect((await effects("bare", keys.defaultMode))[0]).toBe(
    "Not possible: project bare has no workspace.",
  );
  expect((await effects("open", keys.defaultMode))[0]).toContain("On local, runs are refused");
  expect((await effects("open", keys.mergeWhen))[1]).toContain("Not possible");
  expect(await effects("open", keys.mergePush)).toEqual([
    expect.stringContaining("no cwd"),
    expect.stringContaining("is pushed"),
  ]);
});

test.each([
  "a/b",
  "é-1",
  "a b",
  "a..b",
  "a/",
  "/a",
  "a//b",
  "a/.b",
  "a.lock/b",
  "a.",
  "-a",
  "a@{b",
  "a@b",
  "a:b",
  "a[b",
  "a\\b",
])("git agrees on whether %s is a branch name", (name) => {
  const accepts = () =>
    execFileSync("git", ["check-ref-format", "--branch", name], { stdio: "pipe" });
  if (isBranchName(name)) expect(accepts).not.toThrow();
  else expect(accepts).toThrow();
});
