/** For commands that take several issues. A refusal for one does not stop the others. */
import { ApiError } from "../client/transport.js";
import { issueOrOwn } from "./references.js";
import { reportError } from "./report-error.js";

export interface Outcomes<T> {
  readonly items: T[];
  readonly refused: { issue: string; error: { code: string; message: string } }[];
}

/** The issues that the arguments name, each once. An argument may be a list. */
export function issuesOrOwn(given: readonly string[]): string[] {
  const names = given.flatMap((list) => list.split(/[\s,]+/)).filter(Boolean);
  // An empty argument is a script's unset variable, and does not mean the run's own issue.
  if (names.length === 0) return [issueOrOwn(given.length > 0 ? "" : undefined)];
  return [...new Map(names.map((name) => [name.toUpperCase(), name])).values()];
}

/** Acts on each issue in turn. The exit code is the first refusal's. A lone issue's is thrown. */
export async function forEachIssue<T>(
  names: readonly string[],
  act: (name: string) => Promise<T>,
): Promise<Outcomes<T>> {
  const { items, refused }: Outcomes<T> = { items: [], refused: [] };
  for (const name of names) {
    try {
      items.push(await act(name));
    } catch (error) {
      if (names.length === 1 || !mayBeAboutOneIssue(error)) throw error;
      const { status, code } = error;
      const isNamed = error.message.toUpperCase().includes(name.toUpperCase());
      const message = isNamed ? error.message : `${name}: ${error.message}`;
      const exitCode = reportError(new ApiError(status, code, message, error), false);
      process.exitCode ||= exitCode;
      refused.push({ issue: name, error: { code, message: error.message } });
    }
  }
  return { items, refused };
}

function mayBeAboutOneIssue(error: unknown): error is ApiError {
  return (
    error instanceof ApiError && error.fromEndpoint && [400, 403, 404, 409].includes(error.status)
  );
}
