import { sep } from "node:path";
import type { Client } from "../../client/client.js";
import { type IssueView, isClosed } from "../../model/issue.js";
import { anyOf } from "../../model/phrases.js";
import type { WakeReport } from "../../model/wake.js";
import type { WaitOptions } from "../command.js";
import { connect } from "../connect.js";
import { CliError } from "../errors.js";
import { waitForFirstRun } from "../follow.js";
import { wrap } from "../layout.js";
import { note, print, printJson } from "../output.js";
import { ownRunId } from "../references.js";
import { bold, dim, joined, suggest, type Text, yellow } from "../text.js";
import { isReplay, noteAdvice, replayed } from "../views/wakes.js";
import { prepareWait } from "../wait.js";
import { type FieldOptions, readFields } from "./issue-fields.js";

export interface CreateOptions extends FieldOptions, WaitOptions {
  readonly idempotencyKey?: string;
}

interface Choice {
  readonly name?: string;
  /** A sentence that explains the choice to the user. */
  readonly remark?: string;
}

export async function createIssue(title: string, options: CreateOptions): Promise<void> {
  const wait = prepareWait(options);
  const fields = await readFields(options);
  const client = await connect(options);
  // A run may not list agents or projects, and a child's project is its parent's.
  const [project, agent] = await Promise.all<Choice>([
    fields.project !== undefined || fields.parent || ownRunId() ? {} : findDefaultProject(client),
    fields.assignee !== undefined || ownRunId() ? {} : findDefaultAgent(client),
  ]);
  const assignee = agent?.name ?? fields.assignee;
  if (wait) refuseEndlessWait(assignee, fields.status, agent?.remark);
  const issue = await client.createIssue({
    ...fields,
    title,
    assignee,
    project: project?.name ?? fields.project,
    idempotencyKey: options.idempotencyKey ?? crypto.randomUUID(),
  });
  if (!options.json) {
    const isOld = isReplay(issue, options);
    print(wrap(issue.title, [isOld ? "Found " : "Created ", bold(issue.identifier), ": "]));
    if (isOld) note(wrap(yellow(replayed)));
    if (!ownRunId()) noteAdvice(issue);
  }
  const remarks = [project?.remark, agent?.remark].filter(Boolean);
  if (remarks.length > 0) note(wrap(dim(joined(remarks, " "))));
  if (!wait) return options.json ? printJson(issue) : note(wrap(nextStep(issue)));
  const result = await wait(client, (watcher) =>
    waitForFirstRun(watcher, issue.id, { agent: issue.assignee ?? "" }),
  );
  if (options.json) printJson({ ...(await client.getIssue(issue.id)), ...result });
}

async function findDefaultProject(client: Client): Promise<Choice> {
  const { items } = await client.listProjects();
  const [first] = items;
  if (!first) return {};
  if (items.length === 1) return { name: first.id, remark: `In ${first.id}, the only project.` };
  const here = items.find(({ cwd }) => cwd && (process.cwd() + sep).startsWith(cwd + sep));
  if (here) return { name: here.id, remark: `In ${here.id}, the project of this folder.` };
  return { remark: `In no project: --project takes ${oneOf(items)}.` };
}

async function findDefaultAgent(client: Client): Promise<Choice> {
  const { items } = await client.listAgents();
  const [first] = items;
  if (!first) return { remark: "The config has no agents." };
  if (items.length === 1) return { name: first.id, remark: `For ${first.id}, the only agent.` };
  return { remark: `--assignee takes ${oneOf(items)}.` };
}

function oneOf(items: readonly { id: string }[]): string {
  return anyOf(items.map(({ id }) => id));
}

function refuseEndlessWait(assignee: unknown, status = "todo", hint: string | undefined): void {
  if (!assignee) throw new CliError("--wait needs an assignee, or nothing would run.", { hint });
  if (status === "backlog" || isClosed(status)) {
    throw new CliError(`An issue that is ${status} wakes nobody, so --wait would never end.`);
  }
}

function nextStep({
  identifier,
  assignee,
  status,
  advice,
  wakes,
}: IssueView & { wakes?: WakeReport[] }): Text {
  const update = `wakelock issue update ${identifier}`;
  if (!assignee) return ["Nobody works on it until: ", suggest(`${update} --assignee AGENT`)];
  if (status === "backlog") return ["To start it: ", suggest(`${update} --status todo`)];
  const unwoken = wakes?.find(({ woken }) => !woken);
  if (unwoken) return unwoken.message;
  if (ownRunId() && advice) return advice;
  if (ownRunId() || isClosed(status)) return `It is assigned to ${assignee}.`;
  return ["To watch it: ", suggest(`wakelock logs ${identifier} -f`)];
}
