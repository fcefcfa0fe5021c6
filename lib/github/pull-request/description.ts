import { fitGitHub } from "../markdown.js";
import { gitHubLimits } from "../resources.js";

export interface RunSummary {
  readonly identifier: string;
  /** The number of the GitHub issue that a merge closes. */
  readonly closes: number | undefined;
  readonly summary: string;
}

/** Leaves room for a first summary, a latest one and what people add. */
const summaryCharacters = gitHubLimits.body / 4;

const [latestStart, latestEnd] = ["<!-- wakelock:latest -->", "<!-- /wakelock:latest -->"];
const latest = new RegExp(`\\s*${latestStart}[\\s\\S]*?${latestEnd}`);

/**
 * The pull request's body after a run. An issue's first summary describes the change and is kept,
 * as is all that people wrote. Each later summary replaces one section at the end. Several issues
 * can share a branch, and each gets its own first summary.
 */
export function describe(body: string, { identifier, closes, summary }: RunSummary): string {
  const unmarked = summary.trim().replace(/<!-- \/?wakelock:\S+ -->/g, "");
  const text = fitGitHub(unmarked, summaryCharacters, identifier);
  const marker = `<!-- wakelock:${identifier} -->`;
  const current = body.replaceAll("\r\n", "\n");
  if (current.includes(marker) && current.includes(text)) return body;
  // `Closes` comes first, where no unclosed code block in the summary can swallow it.
  const lead = `${closes ? `Closes #${closes}. ` : ""}Written by an agent for ${identifier}.`;
  const parts = current.includes(marker)
    ? [current.replace(latest, ""), `${latestStart}\n### Latest run`, text, latestEnd]
    : [current, `${marker}\n${lead}`, text];
  const next = parts.filter(Boolean).join("\n\n");
  return next.length > gitHubLimits.body ? body : next;
}
