import type { Config } from "../../model/config.js";
import { nextFiringAt } from "../../model/cron.js";
import type { ScheduleView } from "../../model/operations.js";
import { hasUnfinishedWork } from "../../rules/delivery.js";
import type { Plane } from "../ports/plane.js";
import { isoOrNull } from "../replies/views.js";
import { kinds } from "../store/kinds.js";
import { readMany, type Unreadable } from "../store/read.js";

export async function readSchedules(
  { table, now }: Plane,
  { schedules = {} }: Config,
  unreadable: Unreadable,
): Promise<ScheduleView[]> {
  const timers = await readMany(table, kinds.schedule, Object.keys(schedules), unreadable);
  const issueIds = timers.flatMap(({ lastIssueId }) => lastIssueId ?? []);
  const issues = await readMany(table, kinds.issue, issueIds, unreadable);
  const views = Object.entries(schedules).map(([id, { cron, timeZone }]): ScheduleView => {
    const timer = timers.find((each) => each.id === id);
    const last = issues.find((issue) => issue.id === timer?.lastIssueId);
    return {
      id,
      cron,
      timeZone,
      nextAt: isoOrNull(nextFiringAt({ cron, timeZone }, now())),
      lastIssueIdentifier: last?.identifier ?? null,
      lastAt: isoOrNull(last?.createdAt),
      willSkip: last !== undefined && hasUnfinishedWork(last),
      skipped: timer?.skipped ?? 0,
    };
  });
  return views.sort((a, b) => (a.nextAt ?? "").localeCompare(b.nextAt ?? ""));
}
