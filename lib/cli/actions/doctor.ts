import type { Config } from "../../model/config.js";
import { count } from "../../model/phrases.js";
import type { ApiFlags } from "../command.js";
import { findConfigFile } from "../config/find.js";
import { loadConfig } from "../config/load.js";
import { type Finding, failed, passed, warned } from "../doctor/check.js";
import { checkInstallation } from "../doctor/installation.js";
import { checkGit, checkMachine } from "../doctor/machine.js";
import { CliError, exitCodes } from "../errors.js";
import { choose } from "../input.js";
import { wrap } from "../layout.js";
import { printResult } from "../output.js";
import { runnerDataDirectory } from "../runner-data.js";
import { cyan, dim, green, joined, red, type Text, yellow } from "../text.js";
import { withTilde } from "../views/words.js";

const marks = { ok: green("✓"), warning: yellow("!"), failed: red("✗") };

export async function runDoctor(
  options: ApiFlags & { readonly environment?: string },
): Promise<void> {
  const file = options.config ?? findConfigFile(process.cwd());
  const { config, checks: ofConfig } = await checkConfigFile(file);
  const groups = await Promise.all([
    checkGit(),
    ofConfig,
    config === undefined
      ? []
      : checkMachine({
          config,
          dataDirectory: runnerDataDirectory(options.data, file),
          dataFlag: options.data ? ` --data ${options.data}` : "",
          environment: choose(
            "--environment",
            options.environment,
            Object.keys(config.environments),
          ),
        }),
    checkInstallation(options, config),
  ]);
  const checks = groups.flat();
  const ok = checks.every(({ state }) => state !== "failed");
  if (!ok) process.exitCode = exitCodes.failed;
  printResult(options, { ok, checks }, () => describeChecks(checks));
}

async function checkConfigFile(
  file: string | undefined,
): Promise<{ config?: Config; checks: Finding[] }> {
  if (file === undefined) {
    const message = "There is no wakelock.yaml here or above, so no agent was checked.";
    return { checks: [warned("config", message, "Run `wakelock init`, or add --config.")] };
  }
  try {
    const { config, warnings } = await loadConfig(file);
    const amounts = [
      count(Object.keys(config.agents).length, "agent"),
      count(Object.keys(config.projects).length, "project"),
    ];
    const read = passed("config", `${withTilde(file)}: ${amounts.join(", ")}`);
    const doubts = warnings.map((text) => warned("config", text, "Edit that line."));
    return { config, checks: [read, ...doubts] };
  } catch (error) {
    if (!(error instanceof CliError)) throw error;
    return { checks: [failed("config", error.message, "Correct the file, and run this again.")] };
  }
}

function describeChecks(checks: readonly Finding[]): Text {
  const nameWidth = Math.max(...checks.map(({ name }) => name.length));
  const lines = checks.map(({ name, state, message, fix }) =>
    wrap(
      [state === "ok" ? dim(message) : message, fix && ["\n", cyan(fix)]],
      [marks[state], ` ${name.padEnd(nameWidth)}  `],
    ),
  );
  const tally = (state: Finding["state"], noun: string): Text => {
    const amount = checks.filter((check) => check.state === state).length;
    return amount > 0 && count(amount, noun);
  };
  const found = [tally("failed", "problem"), tally("warning", "warning")].filter(Boolean);
  const verdict = found.length > 0 ? ["Found ", joined(found, " and "), "."] : "All is well.";
  return [joined(lines, "\n"), "\n\n", verdict];
}
