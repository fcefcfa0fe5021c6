import { dirname, relative } from "node:path";
import { type Config, Environment } from "../../model/config.js";
import { type ConfigProblem, checkConfig } from "../../model/config-checks.js";
import { describeProblems, LongText } from "../../model/fields.js";
import { realPathOf } from "../../system/real-path.js";
import { CliError } from "../errors.js";
import { type LineProblem, readDocument } from "./document.js";
import { absolutePath, withAbsolutePaths } from "./paths.js";
import { parseShape } from "./shape.js";
import { readTextFile } from "./text-file.js";

export interface LoadedConfig {
  /** Ready to apply: its paths are absolute and its instructions are text. */
  readonly config: Config;
  readonly warnings: string[];
  /** The config with its defaults, but with paths and instructions as the file has them. */
  readonly written: Config;
  readonly pulledRevision: string | undefined;
}

export interface LoadedFile extends LoadedConfig {
  readonly path: string;
  readonly bytes: Buffer;
}

/**
 * Throws a `CliError` with a line for each problem, as `file:line: what`. `onRead` is called with
 * each file that the config depends on, even if the config is invalid.
 */
export async function loadConfig(
  file: string,
  onRead: (path: string) => void = () => {},
): Promise<LoadedFile> {
  const path = absolutePath(process.cwd(), file);
  onRead(path);
  const read = await readTextFile(path);
  if ("problem" in read) {
    throw refusalOf(path, [{ line: read.line, message: `the file ${read.problem}` }]);
  }
  return { ...(await parseConfig(path, read.text, onRead)), path, bytes: read.bytes };
}

/** Reads `text` as if it were in the file at `path`. */
export async function parseConfig(
  path: string,
  text: string,
  onRead: (path: string) => void = () => {},
): Promise<LoadedConfig> {
  const refusal = (problems: readonly LineProblem[]): CliError => refusalOf(path, problems);
  const { data, problems, lineOf } = readDocument(text);
  if (problems.length > 0) throw refusal(problems);
  if (data === null) {
    throw refusal([{ line: 1, message: "the file is empty. `wakelock init` writes a config." }]);
  }
  const locate = ({ path, message }: ConfigProblem): LineProblem => ({
    line: lineOf(path),
    message: `${path.length > 0 ? `${path.join(".")}:` : "the config"} ${message}`,
  });

  const shape = parseShape(data);
  if (shape.config === undefined) throw refusal(shape.errors.map(locate));
  const { pulledRevision, ...written } = shape.config;
  const config = withAbsolutePaths(written, dirname(path));
  addDefaultEnvironment(config);
  const unread = await readInstructions(config, dirname(path), onRead);
  const { errors, warnings } = checkConfig(config, realPathOf);
  if (unread.length + errors.length > 0) throw refusal([...unread, ...errors].map(locate));
  return { config, warnings: report(path, warnings.map(locate)), written, pulledRevision };
}

function refusalOf(path: string, problems: readonly LineProblem[]): CliError {
  return new CliError(report(path, problems).join("\n"), { code: "invalid_config" });
}

function report(path: string, problems: readonly LineProblem[]): string[] {
  const nearby = relative(process.cwd(), path);
  const name = nearby === "" || nearby.startsWith("..") ? path : nearby;
  return problems
    .toSorted((a, b) => (a.line ?? Infinity) - (b.line ?? Infinity))
    .map(({ line, message }) => `${name}${line === undefined ? "" : `:${line}`}: ${message}`);
}

function addDefaultEnvironment(config: Config): void {
  const isUsed = Object.values(config.agents).some((agent) => agent.environment === "local");
  if (!isUsed || config.settings.forceKubernetes !== undefined) return;
  config.environments.local ??= Environment.parse({ kind: "local" });
}

async function readInstructions(
  config: Config,
  folder: string,
  onRead: (path: string) => void,
): Promise<ConfigProblem[]> {
  const problems: ConfigProblem[] = [];
  for (const [name, agent] of Object.entries(config.agents)) {
    if (typeof agent.instructions !== "string") continue;
    const path = ["agents", name, "instructions"];
    const file = absolutePath(folder, agent.instructions);
    const isProse = /\s/.test(agent.instructions) && !/\.\w+$/.test(agent.instructions);
    onRead(file);
    const read = await readTextFile(file);
    const text = "text" in read ? read.text : "";
    agent.instructions = { text };
    const { error } = LongText.safeParse(text);
    if (error) problems.push({ path, message: `${file} ${describeProblems(error)}` });
    if ("text" in read) continue;
    const prose = "names a file. For the words themselves, write instructions: { text: ... }.";
    problems.push({ path, message: isProse ? prose : `${file} ${read.problem}` });
  }
  return problems;
}
