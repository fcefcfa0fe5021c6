/** An installation whose environment `cluster` has a launcher, for all the tests of one file. */
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll } from "vitest";
import type { ConfigInput } from "../../lib/model/config.js";
import type { IssueRequest } from "../../lib/model/issue.js";
import { type InstallationOptions, startInstallation } from "../support/installation.js";
import { createRepository, git } from "../support/scratch.js";
import { until } from "../support/until.js";
import { deployLauncher, kubectl, podUser, podWith, volume } from "./deploy.js";

type Pod = NonNullable<NonNullable<ConfigInput["environments"]>[string]["pod"]>;

/** Git on the node, in a repository that belongs to the pods' user. */
export const podGit = (cwd: string, ...args: string[]) =>
  git(cwd, "-c", "safe.directory=*", ...args);

/** The paths on the environment's volume that match. */
export const onVolume = (pattern: RegExp) =>
  readdirSync(volume, { recursive: true, encoding: "utf8" }).filter((path) => pattern.test(path));

/** `configFor` gets the URL of a repository that pods can clone and push to. */
export function useCluster(
  configFor: (repoUrl: string) => ConfigInput,
  { store, env }: { store?: InstallationOptions["store"]; env?: Record<string, string> } = {},
) {
  const rig = {} as Awaited<ReturnType<typeof start>>;

  async function start() {
    const wl = await startInstallation({ store, config: {}, runner: false });
    const origin = join(wl.control, "origin.git");
    git(wl.root, "clone", "--bare", createRepository(join(wl.root, "source")), origin);
    execFileSync("chown", ["-R", `${podUser}:${podUser}`, origin]);
    const configure = (pod: Partial<Pod> = {}) =>
      wl.apply({
        environments: {
          local: { kind: "local" },
          cluster: { kind: "kubernetes", pod: { ...podWith(wl.control), ...pod } },
        },
        ...configFor(origin),
      });
    await configure();
    const create = (assignee: string, project: string, fields: Partial<IssueRequest> = {}) =>
      wl.client.createIssue({ title: "Work", assignee, project, ...fields });
    return { ...wl, origin, configure, create, launcher: await deployLauncher(wl, env) };
  }

  beforeAll(async () => void Object.assign(rig, await start()));
  afterEach(async ({ task }) => {
    if (task.result?.state === "fail") {
      console.log(await kubectl("get", "jobs,pods,secrets,events"));
      console.log(await kubectl("logs", "deployment/wakelock-launcher"));
      for (const { id } of await rig.runs()) {
        console.log(await rig.cli("run", "show", id), (await rig.client.readLog(id)).text);
        await rig.client.cancelRun(id).catch(() => undefined);
      }
    }
    const left = () => kubectl("get", "jobs,secrets", "--output", "name");
    const isClean = async () => (await left()) === "secret/wakelock-launcher";
    await until("no Job or Secret to be left", isClean, { everyMs: 500 });
  });
  afterAll(async () => {
    await rig.launcher?.close();
    await rig.close?.();
  });
  return rig;
}
