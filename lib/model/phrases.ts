/** How the CLI and the dashboard put amounts, times and waits into words. */
import { formatDuration, secondMs } from "./duration.js";
import { lookUp } from "./fields.js";
import { cliModel, type RunView } from "./run.js";

export const shortIdLength = 8;
const maxNamed = 5;

export function shortId(id: string): string {
  return id.slice(0, shortIdLength);
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Joins words as `a, b or c`. */
export function anyOf(words: readonly string[]): string {
  return new Intl.ListFormat("en-GB", { type: "disjunction" }).format(words);
}

/** Lists the first five items, and says if there are more. */
export function firstFew(items: readonly string[]): string {
  const named = items.slice(0, maxNamed).join(", ");
  return items.length > maxNamed ? `${named}, and more` : named;
}

export function dollars(amount: number): string {
  return amount > 0 && amount < 0.01 ? "<$0.01" : `$${amount.toFixed(2)}`;
}

export function compact(amount: number): string {
  return amount.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });
}

/** The time since `time`, in its largest unit: `5m`. */
export function age(time: string, now = Date.now()): string {
  return wholeSeconds(now - Date.parse(time)).split(" ")[0] ?? "";
}

export function ago(time: string): string {
  return `${age(time)} ago`;
}

/** `in 1h 5m`, or `now` once the time has come. */
export function fromNow(time: string, now = Date.now()): string {
  const ms = Date.parse(time) - now;
  return ms < secondMs ? "now" : `in ${wholeSeconds(ms)}`;
}

/** `2026-03-11 03:00 Europe/Berlin`. Swedish is the locale that writes dates as ISO 8601 does. */
export function clockTime(time: string, timeZone: string): string {
  const options = { timeZone, dateStyle: "short", timeStyle: "short" } as const;
  return `${new Date(time).toLocaleString("sv-SE", options)} ${timeZone}`;
}

function wholeSeconds(ms: number): string {
  return ms < secondMs ? "0s" : formatDuration(ms);
}

/** `agent:coder` as `agent coder`, and `installation` as `the installation`. */
export function scopeName(scope: string): string {
  return scope === "installation" ? "the installation" : scope.replace(":", " ");
}

/** `account team`, or `model opus on account team`. */
export function gateName(account: string, model?: string): string {
  if (model === undefined) return `account ${account}`;
  return `${model === cliModel ? "the default model" : `model ${model}`} on account ${account}`;
}

/** Why a gate closed, in a few words. */
export function gateCause(reason: string | null): string | null {
  const causes = {
    provider_quota_exhausted: "out of quota",
    provider_auth_failed: "login failed",
    provider_refused: "same error on several issues",
  };
  return lookUp(causes, reason) ?? reason;
}

/** An environment is `paused` if each of its runners that is not draining has a shortage. */
export function runnersState(
  runners: readonly { readonly draining: boolean; readonly shortage?: string }[],
): "offline" | "draining" | "paused" | "online" {
  if (runners.length === 0) return "offline";
  const staying = runners.filter(({ draining }) => !draining);
  if (staying.length === 0) return "draining";
  return staying.every(({ shortage }) => shortage) ? "paused" : "online";
}

/** A sentence for each host's shortage. */
export function shortagesOf(
  runners: readonly { readonly host: string; readonly shortage?: string }[],
): string[] {
  const sentences = runners.flatMap(({ host, shortage }) =>
    shortage ? `${host} takes no work: ${shortage} It resumes by itself once that has passed.` : [],
  );
  return [...new Set(sentences)];
}

/** What a deferred run waits for, to follow the words "waits for". */
export function awaited(run: RunView, showPath = (path: string): string => path): string {
  if (!run.deferral) return "admission";
  const { reason, waitingFor, summary = `${waitingFor} (${reason})` } = run.deferral;
  const { cwd } = run;
  return cwd === null ? summary : summary.replace(cwd, () => showPath(cwd));
}

/** How long a run has been running, or ran. */
export function runTime({ startedAt, finishedAt }: RunView, now = Date.now()): string | null {
  const end = finishedAt ? Date.parse(finishedAt) : now;
  return startedAt && formatDuration(end - Date.parse(startedAt));
}
