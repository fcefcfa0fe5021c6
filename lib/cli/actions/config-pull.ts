/** `wakelock config pull`. */
import { existsSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { stringify } from "yaml";
import { type Client, paginate } from "../../client/client.js";
import { count } from "../../model/phrases.js";
import { describeEdit, type EditView } from "../../model/policy.js";
import { isTree, type Tree } from "../../model/tree.js";
import type { ApiFlags } from "../command.js";
import { type FileEdit, prepareEdit } from "../config/edit-file.js";
import { configFileNames, findConfigFile } from "../config/find.js";
import { type LoadedConfig, type LoadedFile, loadConfig } from "../config/load.js";
import { findIncoming } from "../config/merge.js";
import { absolutePath } from "../config/paths.js";
import type { Assignment } from "../config/rewrite/rewrite.js";
import { withoutDefaults } from "../config/shape.js";
import { type Change, diffConfigs } from "../config-diff.js";
import { CliError, exitCodes } from "../errors.js";
import { findConnection } from "../find-connection.js";
import { note, print, printJson, warn } from "../output.js";
import { createRetryingClient } from "../retrying-client.js";
import { joined } from "../text.js";
import { describeChange } from "../views/config-change.js";

export interface PullOptions extends ApiFlags {
  readonly dryRun?: boolean;
}

type Installed = Awaited<ReturnType<Client["getConfig"]>>;

interface Pull {
  /** What changes in the file's config. */
  readonly changes: Change[];
  /** What `apply` would still change in the installation. */
  readonly unapplied: Change[];
  /** The edits whose settings the file has changed too. */
  readonly conflicts: EditView[];
  readonly notes: string[];
  /** Is undefined if the file stays as it is. */
  readonly save: (() => void) | undefined;
}

/** How far back the merge base is looked for. */
const maxRevisions = 50;

export async function pullConfig(options: PullOptions): Promise<void> {
  const { dryRun = false } = options;
  const cwd = process.cwd();
  const path = absolutePath(cwd, options.config ?? findConfigFile(cwd) ?? configFileNames[0]);
  const file = existsSync(path) ? await loadConfig(path) : undefined;
  const connection = await findConnection(options);
  const client = createRetryingClient(connection);
  const installed = await client.getConfig();
  if (installed.revision === null || installed.problem) {
    const message = `${connection.url} has no config that can be pulled. ${installed.problem ?? ""}`;
    throw new CliError(message.trim(), {
      exit: "conflict",
      hint: "Give it one with `wakelock apply`.",
    });
  }
  const { save, ...pull } = file
    ? await mergeInto(file, installed, client)
    : createFile(path, installed);
  if (!dryRun) save?.();
  if (pull.conflicts.length > 0) process.exitCode = exitCodes.conflict;
  if (options.json) return printJson({ file: path, changed: save !== undefined, ...pull, dryRun });

  const name = basename(path);
  if (pull.changes.length > 0) print(joined(pull.changes.map(describeChange), "\n"), "\n");
  if (!save) print(`There is nothing to pull from ${connection.url}. ${name} is unchanged.`);
  else {
    const amount = count(pull.changes.length, "change");
    print(`${dryRun ? "Would pull" : "Pulled"} ${amount} from ${connection.url} into ${name}.`);
  }
  for (const text of pull.notes) note(text);
  if (pull.unapplied.length > 0) {
    print(
      `\n${name} keeps these differences, which \`wakelock apply\` would make in the installation:`,
    );
    print(joined(pull.unapplied.map(describeChange), "\n"));
  }
  for (const edit of pull.conflicts)
    warn(`Not pulled, since ${name} has changed it too: ${describeEdit(edit)}`);
  if (pull.conflicts.length > 0) {
    note(
      "To keep the edit, put its value in the file and pull again. To keep the file's, run `wakelock apply --force`.",
    );
  }
}

async function mergeInto(file: LoadedFile, installed: Installed, client: Client): Promise<Pull> {
  const { config: current, edits = [], revision: ifRevision } = installed;
  /** The API says which edits a config would overwrite, so `pull` and `apply` always agree. */
  async function findOverwritten({ config, pulledRevision }: LoadedConfig): Promise<EditView[]> {
    if (edits.length === 0) return [];
    const request = { config, pulledRevision, ifRevision, dryRun: true, force: true };
    return (await client.applyConfig(request)).overwritten ?? [];
  }

  const [firstUnseen] = await findOverwritten(file);
  const assignments = findIncoming(file, current, await readBases(client, file, firstUnseen));
  const merged = await prepareMerged(file, assignments);
  const conflicts = await findOverwritten(merged.loaded);
  // With a conflict the file is not marked, so that `apply` goes on protecting that edit.
  const pulledRevision = conflicts.length === 0 ? edits.at(-1)?.revision : undefined;
  const isMarked = pulledRevision !== undefined && pulledRevision !== file.pulledRevision;
  const edit = isMarked
    ? await prepareMerged(file, [
        ...assignments,
        { path: ["pulledRevision"], value: pulledRevision },
      ])
    : merged;
  return {
    changes: diffConfigs(file.config, edit.loaded.config),
    unapplied: diffConfigs(current, edit.loaded.config),
    conflicts,
    notes: [
      ...edit.notes,
      ...(isMarked
        ? ["Commit the file with its `pulledRevision`, which says that it has seen the edits."]
        : []),
    ],
    save: isMarked || assignments.length > 0 ? edit.save : undefined,
  };
}

/** The configs that the file can have come from: since its last pull, and before an edit that it lacks. */
async function readBases(
  client: Client,
  file: LoadedFile,
  lacked: EditView | undefined,
): Promise<Tree[]> {
  const bases: Tree[] = [];
  for await (const { id, createdAt, config } of paginate((cursor) =>
    client.listRevisions({ cursor }),
  )) {
    if (!lacked || (createdAt ?? "") < lacked.createdAt) bases.push(config);
    if (id === file.pulledRevision || bases.length === maxRevisions) break;
  }
  return bases;
}

async function prepareMerged(
  file: LoadedFile,
  assignments: readonly Assignment[],
): Promise<FileEdit> {
  try {
    return await prepareEdit(file, assignments);
  } catch (cause) {
    if (!(cause instanceof CliError && cause.code === "invalid_config")) throw cause;
    const message = `Nothing was pulled, because with the installation's changes the file would be invalid:\n${cause.message}`;
    const hint =
      "Undo the file's own change and pull again, or keep it with `wakelock apply --force`.";
    throw new CliError(message, { exit: "conflict", hint, cause });
  }
}

/** Its paths stay absolute, since they name folders on the runners. */
function createFile(path: string, { config, edits }: Installed): Pull {
  const brief = withoutDefaults([], { ...config, pulledRevision: edits?.at(-1)?.revision });
  const text = path.endsWith(".json")
    ? `${JSON.stringify(brief, null, 2)}\n`
    : stringify(brief, { lineWidth: 0 });
  return {
    changes: diffConfigs({}, isTree(brief) ? brief : {}),
    unapplied: [],
    conflicts: [],
    notes: [
      "The file is new. It has the literal values of `env`, so read it before you commit it.",
    ],
    save: () => writeFileSync(path, text, { flag: "wx", mode: 0o600 }),
  };
}
