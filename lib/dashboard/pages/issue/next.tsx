/** The way from one issue that needs a person to the next. */
import type { VNode } from "preact";
import type { IssueView } from "../../../model/issue.js";
import { oneLine } from "../../../model/sanitise.js";
import { type Effect, useFeedback } from "../../feedback.js";
import { once, useLive } from "../../live.js";
import { currentPage, href } from "../../route.js";

export interface Round {
  /** A line with the issue's place among those that need a person, and a link to the next. */
  readonly bar: VNode | null;
  /** Opens the next issue, or the overview after the last. It does nothing if the reader has left. */
  leave(): void;
  /** Leaves, and says on the next page what was done. */
  goOn(effect: Effect, done: string): void;
}

/** The list is read once, so the issue keeps its place in it after it has been dealt with. */
export function useRound(issue: IssueView | undefined): Round {
  const showFeedback = useFeedback();
  const { data } = useLive("round", (client) => client.getStatus(), once);
  const issues = data?.attention.map((need) => need.issue) ?? [];
  const index = issues.findIndex(({ id }) => id === issue?.id);
  const next = issues[index + 1];
  const link = next ? href.issue(next.identifier) : href.overview;
  const page = currentPage();
  const leave = (): void => {
    if (currentPage() === page) location.assign(link);
  };
  return {
    bar:
      index === -1 ? null : (
        <nav class="round" aria-label="Issues that need a person">
          <span>
            {index + 1} of {issues.length}
            {data?.moreAttention && "+"} for a person
          </span>
          <a href={link}>
            {next ? `Next: ${next.identifier} ${oneLine(next.title)}` : "Back to Overview"}
          </a>
        </nav>
      ),
    leave,
    goOn(effect, done) {
      leave();
      showFeedback(effect, done);
    },
  };
}
