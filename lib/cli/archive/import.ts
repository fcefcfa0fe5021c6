/** An import reads its file twice. The first pass checks all of it, and writes nothing. */
import type { Client } from "../../client/client.js";
import { isClosed } from "../../model/issue.js";
import { limits } from "../../model/limits.js";
import { count, firstFew } from "../../model/phrases.js";
import type { Archived } from "../../model/stored/archive.js";
import type { Issue } from "../../model/stored/issue.js";
import { hasUnmergedCommits } from "../../rules/delivery.js";
import { isSettled } from "../../rules/issue-events.js";
import type { ApiFlags } from "../command.js";
import { connect } from "../connect.js";
import { note, printResult, warn } from "../output.js";
import { suggest } from "../text.js";
import { readEntries, requireExport } from "./file.js";
import { type Counts, createProgress, describeCounts } from "./progress.js";

/** A record has at most 400 KiB, so a request that is cut here stays within its limit. */
const batchBytes = limits.requestBytes / 2;

type ChildCounts = Required<Pick<Issue, "unsettledChildren" | "unmergedChildren">>;

interface Survey {
  readonly counts: Counts;
  /** An export is no snapshot, so each parent's counts are taken from the children in the file. */
  readonly parents: Map<string, ChildCounts>;
  /** What the open issues need in the config, as `project app` or `agent coder`. */
  readonly needs: Set<string>;
  /** The issues that an agent was to work on. */
  unfinished: number;
}

export async function importFrom(
  file: string,
  options: ApiFlags & { readonly dryRun?: boolean },
): Promise<void> {
  const size = await requireExport(file);
  const client = await connect(options);
  const survey: Survey = { counts: {}, parents: new Map(), needs: new Set(), unfinished: 0 };
  const newer: string[] = [];
  for await (const batch of readBatches(file, size, "Checked")) {
    for (const entry of batch) addToSurvey(survey, entry);
    const entries = batch.filter(({ type }) => type === "issue");
    if (entries.length === 0) continue;
    newer.push(...((await client.importRecords({ entries, dryRun: true })).newer ?? []));
  }
  const { counts, unfinished } = survey;
  await warnOfNeeds(client, survey);
  if (newer.length > 0) warnOfNewer(newer);
  if (options.dryRun) {
    const describe = (): string => `${file} can be imported. It has ${describeCounts(counts)}.`;
    return printResult(options, { file, counts, added: {}, newer }, describe);
  }

  const added: Counts = {};
  for await (const batch of readBatches(file, size, "Imported")) {
    const entries = batch.map((entry) => withChildCounts(entry, survey));
    const reply = await client.importRecords({ entries }).catch((error) => {
      note("The import stopped part of the way. Run it again, and it adds what is missing.");
      throw error;
    });
    for (const [type, number] of Object.entries(reply.added))
      added[type] = (added[type] ?? 0) + number;
  }
  const known = (counts.issue ?? 0) - (added.issue ?? 0);
  printResult(options, { file, counts, added, newer }, () => [
    `Imported ${describeCounts(added)}.`,
    known > 0 && ` Left alone, as already here: ${count(known, "issue")}.`,
  ]);
  if (options.json || unfinished === 0 || !added.issue) return;
  const retry = suggest("wakelock issue retry ISSUE");
  note(`No agent was started, and the file has ${count(unfinished, "issue")} to do: `, retry);
}

async function* readBatches(file: string, size: number, verb: string): AsyncGenerator<Archived[]> {
  const progress = createProgress();
  let batch: Archived[] = [];
  const bytes = { read: 0, sent: 0 };
  for await (const [entry, length] of readEntries(file)) {
    batch.push(entry);
    bytes.read += length;
    if (batch.length < limits.pageSize && bytes.read - bytes.sent < batchBytes) continue;
    yield batch;
    [batch, bytes.sent] = [[], bytes.read];
    progress(() => `${verb} ${Math.floor((100 * bytes.sent) / size)}% of ${file}`);
  }
  if (batch.length > 0) yield batch;
}

function addToSurvey(survey: Survey, entry: Archived): void {
  survey.counts[entry.type] = (survey.counts[entry.type] ?? 0) + 1;
  if (entry.type !== "issue" || isClosed(entry.record.status)) return;
  const issue = entry.record;
  const { project, assignee, status, parentId } = issue;
  if (project !== null) survey.needs.add(`project ${project}`);
  if (assignee !== null) survey.needs.add(`agent ${assignee}`);
  if (assignee !== null && (status === "todo" || status === "in_progress")) survey.unfinished++;
  if (parentId === null) return;
  const children = survey.parents.get(parentId) ?? { unsettledChildren: 0, unmergedChildren: 0 };
  if (!isSettled(issue)) children.unsettledChildren++;
  if (hasUnmergedCommits(issue)) children.unmergedChildren++;
  survey.parents.set(parentId, children);
}

function withChildCounts(entry: Archived, { parents }: Survey): Archived {
  if (entry.type !== "issue") return entry;
  const { record } = entry;
  const children = parents.get(record.id);
  return {
    ...entry,
    record: {
      ...record,
      ...(children && { hadChildren: true }),
      unsettledChildren: children?.unsettledChildren ?? 0,
      // The field is stored only once it has been needed.
      unmergedChildren:
        children?.unmergedChildren || (record.unmergedChildren === undefined ? undefined : 0),
    },
  };
}

function warnOfNewer(identifiers: readonly string[]): void {
  warn(
    `The file has later changes or comments on ${count(identifiers.length, "issue")} imported before: ${firstFew(identifiers)}. ` +
      "Those are left out. To get them, import into an empty installation.",
  );
}

async function warnOfNeeds(client: Client, { needs }: Survey): Promise<void> {
  const [projects, agents] = await Promise.all([client.listProjects(), client.listAgents()]);
  const known = [
    ...projects.items.map(({ id }) => `project ${id}`),
    ...agents.items.map(({ id }) => `agent ${id}`),
  ];
  const missing = [...needs].filter((need) => !known.includes(need));
  if (missing.length === 0) return;
  warn(`Open issues cannot run until you apply a config that has ${missing.join(", ")}.`);
}
