import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hashToken } from "../../lib/model/token.js";
import { isAlive } from "../support/installation-process.js";
import { until } from "../support/until.js";
import { createRig } from "./rig/rig.js";

async function runOnce(...args: Parameters<Awaited<ReturnType<typeof createRig>>["offer"]>) {
  const rig = await createRig();
  rig.startRunner();
  const run = rig.offer(...args);
  return { rig, run, ...(await rig.ended(run)) };
}

const withResult = (json: string) => `printf %s '${json}' > "$WAKELOCK_RESULT_FILE"`;

describe("an agent", () => {
  test("gets its prompt, its variables, its context and `wakelock`", async () => {
    const { rig, run, ending, log } = await runOnce(
      `cat /dev/stdin; cp "$WAKELOCK_CONTEXT_FILE" context; printf %s "$WAKELOCK_TOKEN" > token
       echo "$WAKELOCK_URL $WAKELOCK_RUN_ID $WAKELOCK_AGENT_ID $WAKELOCK_WAKE_REASON"
       wakelock --version`,
      { spec: { notes: ["Mind the $(gap)"] }, agent: { env: { WAKELOCK_RUN_ID: "forged" } } },
    );
    const read = (name: string) => readFileSync(join(rig.root, "folder", name), "utf8");
    expect(ending).toEqual({ outcome: "succeeded" });
    expect(log).toContain("Mind the $(gap)");
    expect(log).toMatch(new RegExp(`${rig.url} ${run.spec.runId} coder on_demand\n\\d+\\.\\d+`));
    expect(hashToken(read("token"))).toBe(run.starts[0]?.tokenHash);
    const { workspace } = run.spec;
    const context = { issue: null, comments: [], workspace, concurrentHolders: [] };
    expect(JSON.parse(read("context"))).toMatchObject(context);
  });

  test("that exits with an error fails with its code and last words", async () => {
    const { ending } = await runOnce("echo 'no such table' >&2; exit 3");
    const message = "The agent exited with 3.\nno such table";
    expect(ending).toEqual({ outcome: "failed", code: "process_failed", message });
  });

  test("that is not installed fails with the setting to mend", async () => {
    const { ending } = await runOnce("", { agent: { command: ["no-such-agent"] } });
    const message = expect.stringMatching(/no "no-such-agent" on its PATH.*agents\.coder\.command/);
    expect(ending).toEqual({ outcome: "failed", code: "command_not_found", message });
  });

  test("that leaves a server on its pipes has it killed, and the success stands", async () => {
    const { rig, ending, log } = await runOnce(
      `(trap '' TERM; exec sh "$RIG/idle" server) & await server; echo done`,
      { agent: { stopGrace: "200ms" } },
    );
    expect([ending.outcome, isAlive(await rig.noted("server"))]).toEqual(["succeeded", false]);
    expect(log).toMatch(/^done\n.*Ending the processes that it left running/);
  });

  test("that outlasts its timeout is ended", async () => {
    const { ending } = await runOnce("await never", { agent: { timeout: "1s" } });
    expect(ending).toEqual({ outcome: "timed_out" });
  });

  test.each([
    ["SIGTERM, with time to tidy up", "sleep 0.2; echo tidied; exit 0", "1h", "tidied"],
    ["SIGKILL, once its grace is over", "", "100ms", ""],
  ])("that is stopped gets %s", async (_, onTerm, stopGrace, output) => {
    const rig = await createRig();
    rig.startRunner();
    const run = rig.offer(`trap '${onTerm}' TERM; note up; await never`, { agent: { stopGrace } });
    const pid = await rig.noted("up");
    rig.plane.stop(run);
    const { ending, log } = await rig.ended(run);
    expect([ending, isAlive(pid)]).toEqual([{ outcome: "stopped" }, false]);
    expect(log).toContain(output);
  });

  test("shows its output, and the end of its silence, while it runs", async () => {
    const rig = await createRig();
    rig.startRunner();
    const run = rig.offer("await speak; echo working; await never");
    const silence = () => {
      rig.plane.notify();
      return rig.plane.syncs.at(-1)?.running[0]?.silentForMs ?? 0;
    };
    await until("some silence", () => silence() > 300);
    const spokeAt = performance.now();
    rig.release("speak");
    await until("the output", () => run.log.toString() === "working\n");
    await until("a shorter silence", () => silence() <= performance.now() - spokeAt);
    expect(run.result).toBeUndefined();
  });
});

describe("a result file", () => {
  const resetAt = Date.parse("2027-01-02T03:04:05Z");
  test.each([
    [
      '{"outcome":"succeeded","summary":"Did it","costUsd":0.5}',
      1,
      { ending: { outcome: "succeeded" }, summary: "Did it", usage: { costUsd: 0.5 } },
    ],
    [
      '{"outcome":"failed","summary":"No luck"}',
      0,
      { ending: { outcome: "failed", message: expect.stringContaining("No luck") } },
    ],
    ['{"outcome":"transient"}', 0, { ending: { outcome: "transient" } }],
    [
      '{"outcome":"quota","resetAt":"2027-01-02T03:04:05Z"}',
      1,
      { ending: { outcome: "quota", resetAt } },
    ],
    [`{"outcome":"quota","resetAt":${resetAt / 1000}}`, 1, { ending: { resetAt } }],
    [`{"outcome":"quota","resetAt":${resetAt}}`, 1, { ending: { resetAt } }],
    [`{"outcome":"quota","resetAt":"${resetAt / 1000}"}`, 1, { ending: { resetAt } }],
    ['{"outcome":"quota","resetAt":"soon"}', 1, { ending: { outcome: "quota", resetAt: null } }],
    [
      '\uFEFF{"summary":"Only this"}\r\n',
      0,
      { ending: { outcome: "succeeded" }, summary: "Only this" },
    ],
    ["", 2, { ending: { outcome: "failed" } }],
  ])("of %j with exit %i is believed", async (json, exitCode, expected) => {
    expect(await runOnce(`${withResult(json)}; exit ${exitCode}`)).toMatchObject(expected);
  });

  test.each([
    ["cut short", withResult('{"outcome":'), "it is not JSON"],
    ["with an unknown outcome", withResult('{"outcome":"great"}'), "outcome: Invalid option"],
    ["with a negative cost", withResult('{"costUsd":-1}'), "costUsd: Too small"],
    ["of gigabytes", 'dd of="$WAKELOCK_RESULT_FILE" bs=1 seek=4000000000 count=0', "over 1024 KiB"],
    ["that is a named pipe", 'mkfifo "$WAKELOCK_RESULT_FILE"', "not a plain file"],
    ["that is a link", 'ln -s "$WAKELOCK_CONTEXT_FILE" "$WAKELOCK_RESULT_FILE"', "ELOOP"],
  ])("%s fails the run and says why", async (_, script, why) => {
    const message = expect.stringContaining(why);
    const { ending } = await runOnce(script);
    expect(ending).toEqual({ outcome: "failed", code: "process_failed", message });
  });

  test("with too long a summary has it cut between characters", async () => {
    const long = `printf '{"summary":"%s"}' "$(yes € | head -n 30000 | tr -d '\\n')"`;
    const { ending, summary } = await runOnce(`${long} > "$WAKELOCK_RESULT_FILE"`);
    expect([ending.outcome, summary]).toEqual(["succeeded", "€".repeat(21_845)]);
  });
});

describe("the folder's lock", () => {
  test("holds across data directories and names, and before the folder exists", async () => {
    const rig = await createRig();
    rig.startRunner();
    rig.startRunner({ environment: "other", dataDirectory: join(rig.root, "other") });
    symlinkSync("folder", join(rig.root, "alias"));
    const second = { environment: "other", path: join(rig.root, "alias") };
    const holder = rig.offer("note up; await go");
    await rig.noted("up");
    expect((await rig.ended(rig.offer("touch trespass", second))).ending.outcome).toBe(
      "workspace_busy",
    );
    expect(readdirSync(join(rig.root, "folder"))).toEqual([]);
    rig.release("go");
    await rig.ended(holder);
    expect((await rig.ended(rig.offer("true", second))).ending.outcome).toBe("succeeded");
  });

  test("is shared by runs that go alongside, and one's end leaves the other alone", async () => {
    const rig = await createRig();
    rig.startRunner();
    const first = rig.offer("note first; await go", { exclusive: false });
    const pid = await rig.noted("first");
    const second = await rig.ended(rig.offer("sleep 600 & true", { exclusive: false }));
    const third = await rig.ended(rig.offer("true"));
    const seen = [second.ending.outcome, third.ending.outcome, isAlive(pid), first.result];
    expect(seen).toEqual(["succeeded", "workspace_busy", true, undefined]);
  });

  test("is free after every kind of ending, and nothing is left on disk", async () => {
    const rig = await createRig();
    const runner = rig.startRunner();
    const runs = [
      () => rig.offer("kill -9 $$"),
      () => rig.offer("", { agent: { command: ["./missing"] } }),
      () => rig.offer("true", { kind: "shared", path: join(rig.root, "no-checkout") }),
      () => rig.offer("true", { agent: { env: { BAD: "a\0b" } } }),
      () => rig.offer("true"),
    ];
    const codes = [];
    for (const offer of runs) {
      const { ending } = await rig.ended(offer());
      codes.push("code" in ending ? ending.code : ending.outcome);
      expect(readdirSync(rig.lockDirectory)).toEqual([expect.stringMatching(/\.sock$/)]);
    }
    expect(codes).toEqual([
      "process_failed",
      "command_not_found",
      "workspace_validation_failed",
      "runner_error",
      "succeeded",
    ]);
    await runner.drain();
    expect(
      [rig.lockDirectory, join(rig.data, "leases/local")].flatMap((path) => readdirSync(path)),
    ).toEqual([]);
  });
});

describe("a quota hook", () => {
  async function runHook(command: string, timeoutMs = 60_000) {
    const rig = await createRig();
    rig.startRunner();
    const cwd = join(rig.root, "config");
    mkdirSync(cwd);
    const hook = {
      kind: "quota_hook",
      account: "team",
      reason: "provider_quota_exhausted",
    } as const;
    const task = rig.plane.offerTask({ ...hook, command, cwd, timeoutMs });
    return { rig, cwd, result: await until("the hook's result", () => task.result) };
  }

  test("runs in the config's folder, and knows its account", async () => {
    const { cwd, result } = await runHook('touch "$WAKELOCK_ACCOUNT-$WAKELOCK_REASON"');
    expect([result.ok, readdirSync(cwd)]).toEqual([true, ["team-provider_quota_exhausted"]]);
  });

  test("that fails reports its last output", async () => {
    const { result } = await runHook("echo no spare key >&2; exit 4");
    expect(result).toMatchObject({ ok: false, message: "The hook ended with 4.\nno spare key" });
  });

  test("that hangs is killed at its timeout, with all that it started", async () => {
    const { rig, result } = await runHook("sh ../idle child & wait", 1_500);
    expect(result).toMatchObject({
      ok: false,
      message: expect.stringContaining("did not end within"),
    });
    expect(existsSync(join(rig.root, "child")) && isAlive(await rig.noted("child"))).toBe(false);
  });
});
