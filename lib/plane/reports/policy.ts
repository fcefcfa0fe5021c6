/** A project's policy, and the history of the config. */
import type * as z from "zod";
import { Project } from "../../model/config.js";
import { isUuid, lookUp, type PageQuery } from "../../model/fields.js";
import type { RevisionView } from "../../model/operations.js";
import type { EditView, PolicyView } from "../../model/policy.js";
import { choicesOf } from "../../rules/policy/effects.js";
import { shownSettingsOf } from "../../rules/policy/settings.js";
import type { Plane } from "../ports/plane.js";
import { requireName } from "../replies/request-error.js";
import { editView, iso } from "../replies/views.js";
import { readCurrent, readRevision } from "../store/installation.js";
import { kinds } from "../store/kinds.js";
import { type Page, readMany, type Unreadable, withUnreadable } from "../store/read.js";

/** Ten of the largest configs are half of what a Lambda may reply with. */
const maxRevisionsListed = 10;

export async function readPolicy(plane: Plane, id: string): Promise<PolicyView> {
  const current = await readCurrent(plane);
  const config = (await plane.configSource?.readIfRunning()) ?? current.config;
  const name = requireName("project", config.projects, id, "not_found");
  const edits = await readEdits(plane, current.revision);
  return {
    project: name,
    revision: current.revision ?? "",
    settings: shownSettingsOf(config, name),
    choices: choicesOf({ config, name, project: Project.parse(lookUp(config.projects, name)) }),
    file: plane.configSource?.name ?? null,
    edits: edits.filter(({ project }) => project === name),
  };
}

export async function readEdits(plane: Plane, revision: string | null): Promise<EditView[]> {
  return (await readRevision(plane, revision)).edits?.map(editView) ?? [];
}

/** Follows each revision to its parent, so the list never lags. A cursor is a revision's id. */
export async function readRevisions(
  plane: Plane,
  { cursor, limit }: z.output<typeof PageQuery>,
): Promise<Page<RevisionView>> {
  const items: RevisionView[] = [];
  const unreadable: Unreadable = new Set();
  let id = cursor ?? (await readCurrent(plane)).revision;
  while (id !== null && items.length < Math.min(limit, maxRevisionsListed)) {
    const [revision] = await readMany(
      plane.table,
      kinds.revision,
      isUuid(id) ? [id] : [],
      unreadable,
    );
    id = revision?.parent ?? null;
    if (!revision) break;
    const { author = null, createdAt, config } = revision;
    items.push({ id: revision.id, author, createdAt: createdAt ? iso(createdAt) : null, config });
  }
  return withUnreadable({ items, nextCursor: id }, unreadable);
}
