import type { BackgroundTasks } from "../json-cli/background-tasks.js";
import type { Transcript } from "../json-cli/transcript.js";
import type { System } from "./events.js";

/** Applies one of Claude's `system` events to the list of its background tasks. */
export function trackTasks(event: System, tasks: BackgroundTasks, transcript: Transcript): void {
  const start = ({ task_id: id, description = id, ambient }: System["tasks"][number]): void => {
    if (!ambient) tasks.start(id, transcript.oneLine(description));
  };
  switch (event.subtype) {
    case "background_tasks_changed":
      tasks.finishAll((id) => !event.tasks.some(({ task_id }) => task_id === id));
      event.tasks.forEach(start);
      break;
    case "task_started":
      if (event.is_backgrounded !== false) start(event);
      break;
    case "task_updated":
    case "task_notification": {
      const status = event.status ?? event.patch?.status;
      if (status === "completed" || status === "failed") tasks.finish(event.task_id);
      if (status === "stopped" || status === "killed") tasks.stop(event.task_id);
      if (event.summary && !event.ambient) transcript.note(`task ${status}`, event.summary);
    }
  }
}
