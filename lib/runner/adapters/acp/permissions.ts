/** Answers an agent that asks whether it may make a tool call. */
import { dirname, relative, resolve } from "node:path";
import type { Agent } from "../../../model/config.js";
import { realPathOf } from "../../../system/real-path.js";
import { isWithin } from "../../machine/files.js";
import type { AdapterContext } from "../adapter.js";
import { editCommands } from "../edit-commands.js";
import { splitCommands } from "./shell-words.js";
import { commandOf, pathsOf, type ToolCall } from "./updates.js";

const readingCommands = "cat echo grep head ls pwd tail wc".split(" ");

type Scope = Pick<AdapterContext, "spec" | "resultFile">;

export function isAllowed(call: ToolCall, { spec, resultFile }: Scope): boolean {
  const { agent, workspace } = spec;
  const { kind = "other" } = call;
  if (agent.permissions === "full" || agent.allow?.tools?.some((each) => each === kind))
    return true;
  // The second folder has the context file.
  const folders = [workspace.path, dirname(resultFile)].map((folder) => realPathOf(folder));
  const isOwn = (path: string): boolean => isOwnPath(path, workspace.path, folders);
  const paths = pathsOf(call);
  switch (kind) {
    case "think":
      return true;
    case "read":
    case "search":
    case "edit":
    case "delete":
    case "move":
      return paths.every(isOwn);
    case "execute":
      return paths.every(isOwn) && isAllowedLine(commandOf(call), agent, isOwn);
    // This is how opencode asks to reach a folder outside its working directory.
    case "other":
      return paths.length > 0 && paths.every(isOwn);
    default:
      return false;
  }
}

/** Git's own files are left to git, since its settings and hooks name commands to run. */
function isOwnPath(path: string, cwd: string, folders: readonly string[]): boolean {
  // After a link, `..` leads elsewhere than it seems to.
  if (/^~|\0|(?:^|\/)\.\.(?:\/|$)/.test(path)) return false;
  const real = realPathOf(resolve(cwd, path));
  return folders.some(
    (folder) => isWithin(folder, real) && !/(?:^|\/)\.git(?:\/|$)/i.test(relative(folder, real)),
  );
}

function commandsOf({ allow }: Agent): string[] {
  return [...readingCommands, ...editCommands, ...(allow?.commands ?? [])];
}

function isAllowedLine(line: string, agent: Agent, isOwn: (path: string) => boolean): boolean {
  const prefixes = commandsOf(agent).map((command) => command.trim().split(/ +/));
  const isAllowedCommand = (words: string[]): boolean => {
    if (words[0] !== "cd")
      return prefixes.some((prefix) => prefix.every((word, at) => word === words[at]));
    const folder = words[1]?.replace(/^(["'])(.*)\1$/, "$2") ?? "";
    return words.length === 2 && /^[^-"'$\\*?][^"'$\\*?]*$/.test(folder) && isOwn(folder);
  };
  const commands = splitCommands(line) ?? [];
  return commands.length > 0 && commands.every(isAllowedCommand);
}

/** For the prompt, since the protocol cannot tell an agent why a call was denied. */
export function describePermissions(agent: Agent): string {
  const tools = agent.allow?.tools ?? [];
  if (agent.permissions === "full" || tools.includes("execute")) return "";
  return [
    "\n# Permissions\n",
    "You may edit files in your workspace, and run commands that start with one of these: " +
      `${commandsOf(agent).join(", ")}. You may join them with \`&&\` or \`|\`. Other commands ` +
      "are denied, as are substitutions, here-documents and redirections to files. " +
      "Put text in single quotes.\n",
  ].join("\n");
}
