import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git } from "../../support/scratch.js";
import { createMachine, write } from "../../support/site.js";
import { describeWith } from "../../support/tools.js";

async function prepare(launch = 'exec "$@"', stop = "") {
  const machine = await createMachine();
  const calls = join(machine.top, "calls");
  const script = (name: string, body: string) => {
    const note = `echo "${name} $HOME $WAKELOCK_FOLDER_ID" >> ${calls}`;
    return [write(machine.top, name, `#!/bin/sh\n${note}\n${body}\n`, 0o755)];
  };
  const commands = { launcher: script("launch", launch), stopCommand: script("stop", stop) };
  return {
    ...machine,
    environment: { kind: "plugin" as const, ...commands },
    calls: () => readFileSync(calls, "utf8").trim().split("\n"),
  };
}

test("the launcher wraps each command, and stopCommand comes before and after", async () => {
  const { environment, calls, home, root, run } = await prepare();
  const strategy = { provisionCommand: "true" };
  expect(await run("echo $HOME", { environment, strategy })).toBe(`${root}/homes/coder.plugin`);
  const folderId = /\w{20}$/.exec(calls()[0]!);
  expect(calls()).toEqual(
    ["stop", "launch", "launch", "stop"].map((name) => `${name} ${home} ${folderId}`),
  );
});

test("the launcher is told which variables to pass on, and no value is an argument", async () => {
  const { environment, open } = await prepare();
  const site = await open({ environment, env: { API_KEY: "hunter2" } });
  const { argv, env } = site.launch(["agent"], { EXTRA: "1" });
  expect(env.WAKELOCK_ENV_NAMES!.split(" ").sort()).toEqual([
    "API_KEY",
    "EXTRA",
    "GIT_CONFIG_PARAMETERS",
    "GRADLE_OPTS",
    "PWD",
  ]);
  expect(argv.join(" ")).not.toContain("hunter2");
});

test("nothing starts while stopCommand fails", async () => {
  const { environment, open, calls } = await prepare(undefined, "echo no daemon >&2; exit 1");
  const strategy = { provisionCommand: "true" };
  await expect(open({ environment, strategy })).rejects.toMatchObject({
    code: "environment_unavailable",
    message: expect.stringContaining("no daemon"),
  });
  expect(calls()).toHaveLength(1);
});

test("a launcher is never taken from the workspace", async () => {
  const { checkout, open } = await prepare();
  write(checkout, "launch", "#!/bin/sh\n", 0o755);
  const environment = { kind: "plugin" as const, launcher: ["./launch"] };
  await expect(open({ kind: "shared", environment })).rejects.toThrow("not an executable file");
});

describeWith("bubblewrap", "a launcher that makes a container", () => {
  test("needs only the mounts that it is given for git and wakelock to work", async () => {
    const { environment, run, checkout } = await prepare(`
      for mount in $WAKELOCK_CLI_MOUNTS $WAKELOCK_MOUNTS; do
        case $mount in *:rw) flag=--bind ;; *) flag=--ro-bind ;; esac
        binds="$binds $flag $(echo "\${mount%:*}" | tr : ' ')"
      done
      for folder in /usr /bin /lib /lib64; do image="$image --ro-bind-try $folder $folder"; done
      exec bwrap $image --dev /dev $binds "$@"`);
    await run("git commit --allow-empty -m Contained; wakelock --version", { environment });
    expect(git(checkout, "log", "-1", "--format=%s", "APP-1-fix")).toBe("Contained");
  });
});
