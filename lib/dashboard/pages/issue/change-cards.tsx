/** What is known of a change, apart from its diff. */
import type { VNode } from "preact";
import type { ChangeDetailView } from "../../../model/change.js";
import type { IssueView } from "../../../model/issue.js";
import { count, shortId } from "../../../model/phrases.js";
import { oneLine } from "../../../model/sanitise.js";
import { describeBranch, describeMerge, describeSize, warningsOn } from "../../change-text.js";
import { Card, Empty, Facts } from "../../parts/layout.js";
import { Omitted, Rows } from "../../parts/lists.js";
import { Ago, Badge } from "../../parts/words.js";
import { href } from "../../route.js";
import { plainText } from "../../terminal-text.js";

interface Props {
  readonly change: ChangeDetailView;
}

export function Warnings({ change }: Props): VNode | null {
  const warnings = warningsOn(change);
  return warnings.length > 0 ? <p class="banner warn">{oneLine(warnings.join(" "))}</p> : null;
}

export function ChangeFacts({ change, issue }: Props & { readonly issue: IssueView }): VNode {
  const facts = {
    Branch: <code>{oneLine(describeBranch(change))}</code>,
    Size: describeSize(change),
    Behind: change.behind > 0 && `by ${count(change.behind, "commit")}`,
    Approved: change.approved ? "Yes" : issue.stage === "review" ? "With its reviewer" : "Not yet",
    Merge: describeMerge(change, issue),
  };
  return (
    <Card title="Change" actions={<code>{shortId(change.head)}</code>}>
      <Facts of={facts} />
    </Card>
  );
}

export function Commits({ change: { commits, ahead } }: Props): VNode | null {
  if (ahead === 0) return null;
  return (
    <Card title="Commits">
      <Rows name="commits" items={commits} first={4}>
        {({ id, subject, author }) => (
          <li key={id} class="entry">
            {oneLine(subject)}
            <small>
              <code>{shortId(id)}</code> {oneLine(author)}
            </small>
          </li>
        )}
      </Rows>
      {commits.length < ahead && (
        <Omitted>
          Only the newest {commits.length} of {count(ahead, "commit")} are kept here.
        </Omitted>
      )}
    </Card>
  );
}

export function Verification({ change }: Props): VNode {
  const { verification, verified, head, testFilesChanged } = change;
  if (!verification) {
    return (
      <Card title="Verification" actions={verified && <Badge word="passed" />}>
        <Empty>{verified ? "Its output has expired." : "This commit has not been verified."}</Empty>
      </Card>
    );
  }
  const { passed, output, runId, at } = verification;
  const isOfHead = verification.head === head;
  const other = verification.head ? shortId(verification.head) : "a trial merge or a shared folder";
  // A pass of another commit must not look like one of this.
  const result = !passed ? "failed" : verified ? "passed" : "not_verified";
  return (
    <Card title="Verification" actions={<Badge word={result} />}>
      <p class="entry">
        <span>
          It {passed ? "passed" : "failed"} <Ago time={at} />{" "}
          {isOfHead ? "on this commit" : `on ${other}, and not on this commit`}.{" "}
          <a href={href.run(runId)}>The run's log</a> has the whole output.
        </span>
        {testFilesChanged > 0 && (
          <small>
            The change touches {count(testFilesChanged, "test or build file")}, and so may alter
            what is checked.
          </small>
        )}
      </p>
      {output.trim() !== "" && (
        <details open={!passed}>
          <summary>Output</summary>
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
          <pre class="output tail" tabIndex={0}>
            {plainText(output)}
          </pre>
        </details>
      )}
    </Card>
  );
}
