import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, relative } from "node:path";
import type { Environment } from "../../model/config.js";
import { minuteMs } from "../../model/duration.js";
import { shellQuote } from "../../system/shell-quote.js";
import { errorOutputOf } from "../git/git.js";
import { isWithin } from "../machine/files.js";
import { findProgram, isFile, type Launch, searchPathOf } from "../machine/programs.js";
import type { RunContext } from "../processes/run-context.js";
import { RunFailure } from "../processes/run-failure.js";
import type {
  Confinement,
  Diagnosis,
  DiagnosticTools,
  EnvironmentDriver,
  Wrapper,
} from "./driver.js";
import { findInstallation, findWakelockFiles, readLinkChain } from "./installations.js";
import { byDepth, type Mount, readOnly } from "./mounts.js";

/** Not the whole of `/`: a socket under /run or /var can be used even on a read-only mount. */
const systemPaths = [
  ...["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"],
  ...["/nix/store", "/var/lib/ca-certificates"],
];

/**
 * `--die-with-parent` is left out, since it would turn a graceful stop into a kill. The guard kills
 * the namespace's first process with the rest of the tree, and the kernel then kills the others.
 */
const namespaces = [
  ...["--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--unshare-uts"],
  ...["--unshare-cgroup-try", "--cap-drop", "ALL"],
  ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"],
];

interface Layer {
  readonly path: string;
  readonly args: readonly string[];
}

export function sandboxDriver(settings: Environment<"sandbox">): EnvironmentDriver {
  const { network, readOnlyPaths = [] } = settings;
  const isOffline = network === false;
  return {
    isOffline,
    confine: (context, confinement) => confine(context, confinement, readOnlyPaths, isOffline),
    isolateTerminal,
    hides: (path) => ![...systemPaths, ...readOnlyPaths].some((shown) => isWithin(shown, path)),
    diagnose: (tools) => diagnose(tools, readOnlyPaths),
  };
}

async function confine(
  context: RunContext,
  { cwd, env, mounts }: Confinement,
  extras: readonly string[],
  isOffline: boolean,
): Promise<Wrapper> {
  const bwrap = findProgram("bwrap", context.baseEnv, "/");
  if (bwrap === undefined) {
    throw unavailable(
      "A sandbox needs bubblewrap, and bwrap is not on the runner's PATH. Install it " +
        "(apt install bubblewrap). It is for Linux only: elsewhere, use a plugin environment.",
    );
  }
  const missing = extras.find((path) => !existsSync(path));
  if (missing) throw unavailable(`${missing}, of readOnlyPaths, does not exist on the runner.`);

  const home = context.baseEnv.HOME ?? homedir();
  const secrets = findSecretPaths(context, home);
  // A path that the agent can write is never mounted, since it could be a link to anything.
  const isForeign = (path: string): boolean =>
    !mounts.some((mount) => mount.writable && shows(mount.path, path, secrets));
  const tools = searchPathOf(env).filter((path) => existsSync(path) && !isWithin(path, home));
  const resolver = isFile("/etc/resolv.conf") ? [realpathSync("/etc/resolv.conf")] : [];
  const system = [...systemPaths.filter((path) => existsSync(path)), ...resolver];
  const readable = [...system, ...findWakelockFiles(), ...tools, ...extras].filter(isForeign);

  const wrap: Wrapper = (launch) => {
    const programs = findPrograms(launch).filter(isForeign);
    const installations = programs.map(findInstallation).filter(isForeign);
    const shown = findOutermost([...readable, ...installations], secrets);
    const binds = [...shown.map(readOnly), ...mounts];
    // Mounted under its link's name, a script would not find the modules beside it.
    const links = [...new Set(programs.flatMap(readLinkChain))].filter(
      (alias) => !binds.some(({ path }) => isWithin(path, alias)),
    );
    const layers: Layer[] = [
      ...links.map((path) => ({ path, args: ["--symlink", realpathSync(path), path] })),
      ...binds.flatMap((bind) => findCovers(bind, secrets)),
      ...binds.map(({ source, path, writable }) => ({
        path,
        args: [writable ? "--bind" : "--ro-bind", source, path],
      })),
    ];
    const argv = [
      ...[bwrap, ...namespaces, ...(isOffline ? ["--unshare-net"] : [])],
      ...byDepth(layers).flatMap(({ args }) => args),
      ...["--remount-ro", "/", "--chdir", cwd, "--", ...launch.argv],
    ];
    return { ...launch, argv };
  };

  // Without this trial, a kernel that refuses the sandbox would look like an agent that failed.
  const trial = wrap({ argv: ["/bin/sh", "-c", ":"], cwd, env });
  const result = await context.exec({ ...trial, output: "capture", timeoutMs: minuteMs });
  if (result.exitCode !== 0) {
    throw unavailable(
      `bubblewrap could not make a sandbox: ${errorOutputOf(result)}\n` +
        "The runner's user must be allowed to create user namespaces.",
    );
  }
  return wrap;
}

/**
 * A process can type into its controlling terminal with TIOCSTI, and so into the person's own shell
 * outside the sandbox. `script` gives it a terminal of its own.
 */
function isolateTerminal({ argv, cwd, env }: Launch): Launch {
  const script = findProgram("script", { PATH: "/usr/bin:/bin" }, "/");
  if (script === undefined)
    throw unavailable("A terminal in a sandbox needs `script`, from util-linux. Install it.");
  const shell = `SHELL=${env.SHELL ?? "/bin/sh"}`;
  const command = `exec /usr/bin/env ${[shell, ...argv].map(shellQuote).join(" ")}`;
  const flags = ["--quiet", "--return", "--command", command];
  return { argv: [script, ...flags, "/dev/null"], cwd, env: { ...env, SHELL: "/bin/sh" } };
}

async function diagnose({ find, probe }: DiagnosticTools, extras: string[]): Promise<Diagnosis> {
  if (!find("bwrap")) {
    const fix =
      process.platform === "linux"
        ? "Install bubblewrap, such as with `apt install bubblewrap`."
        : "bubblewrap is for Linux only. Use a plugin environment instead.";
    return { message: "A sandbox needs bwrap, which is not on the PATH.", fix };
  }
  const missing = extras.find((path) => !existsSync(path));
  if (missing)
    return { message: `${missing} does not exist.`, fix: "Take it out of readOnlyPaths." };
  const trial = ["--unshare-user-try", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc"];
  const { ok, line } = await probe("bwrap", ...trial, "/bin/sh", "-c", ":");
  if (ok) return { message: "bubblewrap can make a sandbox" };
  const fix = "Allow this user to create user namespaces.";
  return { message: `bubblewrap cannot make a sandbox: ${line}`, fix };
}

/** The command's own file, and the scripts or other files that its arguments name. */
function findPrograms({ argv: [command = "", ...args], env, cwd }: Launch): string[] {
  const program = findProgram(command, env, cwd);
  if (program === undefined) {
    throw new RunFailure(
      "command_not_found",
      `${command} was not found on the runner. Install it, or correct the agent's command.`,
    );
  }
  return [program, ...args.filter((arg) => isAbsolute(arg) && isFile(arg))];
}

/** Whether mounting `outer` exposes `path`. It does not if a covered secret lies between them. */
function shows(outer: string, path: string, secrets: readonly string[]): boolean {
  const hides = (secret: string): boolean => isWithin(outer, secret) && isWithin(secret, path);
  return isWithin(outer, path) && !secrets.some(hides);
}

/** Drops the secrets themselves, and each path that another already shows. */
function findOutermost(paths: readonly string[], secrets: readonly string[]): string[] {
  const allowed = [...new Set(paths)].filter((path) => !secrets.includes(realpathSync(path)));
  return allowed.filter(
    (path) => !allowed.some((outer) => outer !== path && shows(outer, path, secrets)),
  );
}

/** Directories that hold tokens: the runner's data, other installations' and saved logins. */
function findSecretPaths({ directories, baseEnv }: RunContext, home: string): string[] {
  const { XDG_CONFIG_HOME, XDG_DATA_HOME, XDG_STATE_HOME } = { ...process.env, ...baseEnv };
  const defaults = [".config", ".local/share", ".local/state"].map((name) => join(home, name));
  const parents = [XDG_CONFIG_HOME, XDG_DATA_HOME, XDG_STATE_HOME, ...defaults, "/etc"];
  const others = parents.flatMap((parent) => (parent ? [join(parent, "wakelock")] : []));
  return [directories.dataDirectory, ...others]
    .filter((path) => existsSync(path))
    .map((path) => realpathSync(path));
}

/** Covers each secret folder that the mount would expose with an empty directory. */
function findCovers({ source, path }: Mount, secrets: readonly string[]): Layer[] {
  const real = realpathSync(source);
  return secrets
    .filter((secret) => secret !== real && isWithin(real, secret))
    .map((secret) => join(path, relative(real, secret)))
    .map((cover) => ({ path: cover, args: ["--tmpfs", cover] }));
}

function unavailable(message: string): RunFailure {
  return new RunFailure("environment_unavailable", message);
}
