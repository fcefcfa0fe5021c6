/** Agents for end-to-end tests: shell scripts that record, by themselves, when and where they ran. */
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ConfigInput } from "../../lib/model/config.js";

/** Where a sandboxed agent, which can write nowhere else, leaves its marks: in its workspace. */
export const sandboxMarksFile = ".marks";

const prelude = `
mark() {
  line=$(printf '%s\\t' "$1" "$WAKELOCK_RUN_ID" "$WAKELOCK_AGENT_ID" "$WAKELOCK_ISSUE_IDENTIFIER" \\
    "$WAKELOCK_WAKE_REASON" $$ "$(date +%s.%N)" "$PWD")
  if [ -w "$CONTROL" ]; then echo "$line" >> "$CONTROL/marks"; else echo "$line" >> ${sandboxMarksFile}; fi
}
hold() {
  until [ -e "$CONTROL/go-$WAKELOCK_RUN_ID" ]; do
    [ -e "$CONTROL/go-all" ] && return 0
    [ -d "$CONTROL" ] || exit 99
    sleep 0.05
  done
  . "$CONTROL/go-$WAKELOCK_RUN_ID"
}
result() { printf '%s' "$1" > "$WAKELOCK_RESULT_FILE"; }
first_time() { mkdir "$CONTROL/once-\${1:-$WAKELOCK_ISSUE_IDENTIFIER}" 2> /dev/null; }
trap 'mark end' EXIT
trap 'exit 143' TERM
mark start
`;

type AgentInput = NonNullable<ConfigInput["agents"]>[string];

/**
 * An agent that marks `start`, runs `script` in `sh`, and marks `end`. The script can call:
 * - `hold`: waits for `release(run, more)` or `releaseAll()`, then runs `more`
 * - `mark WORD`
 * - `result JSON`: writes the result file
 * - `first_time [KEY]`: true once for each key, by default once for each issue
 */
export function scripted(script = "", settings: Partial<AgentInput> = {}): AgentInput {
  return { adapter: "process", command: ["sh", "-c", prelude + script], ...settings };
}

export type Mark = ReturnType<typeof readMarks>[number];

/** In the order that they were written. */
export function readMarks(file: string) {
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  return lines.map((line) => {
    const [event = "", runId = "", agent = "", issue = "", wakeReason = "", pid, time, cwd = ""] =
      line.split("\t");
    const at = Number.parseFloat(time ?? "") * 1_000;
    return { event, runId, agent, issue, wakeReason, pid: Number(pid), at, cwd };
  });
}

/** The marks that a run made after another had started in the same folder, or on the same issue. */
export function overlaps(marks: Mark[], by: "cwd" | "issue" = "cwd") {
  const latest = new Map<string, string>();
  return marks.filter((mark) => {
    if (mark.event === "start") latest.set(mark[by], mark.runId);
    return latest.get(mark[by]) !== mark.runId;
  });
}

export function writeRelease(control: string, name: string, script: string) {
  writeFileSync(join(control, "draft"), script);
  renameSync(join(control, "draft"), join(control, `go-${name}`));
}
