import type { VNode } from "preact";
import type { WhyView } from "../../../model/operations.js";
import { fromNow } from "../../../model/phrases.js";
import { oneLine } from "../../../model/sanitise.js";
import { controlFor } from "../../commands.js";
import { Card } from "../../parts/layout.js";
import { Prose } from "../../parts/prose.js";
import { Ago } from "../../parts/words.js";
import { href, isCurrentPage } from "../../route.js";
import type { Detail } from "./detail.js";

/** What stands in the issue's way: a notice, a hold, and the chain of waits. */
export function Situation({ issue: { notice, hold, question }, why: { steps } }: Detail): VNode {
  const reason = steps[0]?.reason;
  // The status, the notice or the question says the same as these steps.
  const isSaid =
    reason === "closed" || reason === "in_review" || (reason === "blocked" && (notice ?? question));
  return (
    <>
      {notice && (
        <div class="banner bad">
          <Prose text={notice.message} />
        </div>
      )}
      {hold && (
        <p class="banner warn">
          <span>
            Put on hold <Ago time={hold.since} />
            {hold.reason ? `: ${oneLine(hold.reason)}` : ", with no reason given."}
          </span>
        </p>
      )}
      {steps.length > 0 && !isSaid && (
        <Card title="Right now">
          <ol class="why">
            {steps.map((step, index) => (
              <Step key={index} {...step} />
            ))}
          </ol>
        </Card>
      )}
    </>
  );
}

function Step({
  message,
  runId,
  placeInLine,
  nextCheckAt,
  command,
}: WhyView["steps"][number]): VNode {
  const control = command === null ? undefined : controlFor(command);
  const isElsewhere = control?.href && !isCurrentPage(control.href) && !command?.includes(" logs ");
  return (
    <li>
      <Prose text={message} />
      <small class="details">
        {placeInLine !== null && <span>number {placeInLine} in line</span>}
        {nextCheckAt && <span>next check {fromNow(nextCheckAt)}</span>}
        {runId && <a href={href.run(runId)}>Open the run</a>}
        {isElsewhere && <a href={control.href}>Go to “{control.label}”</a>}
        {command && !control && <code>{command}</code>}
      </small>
    </li>
  );
}
