/** `npm run bench:pods`: the time that a pod adds to a run. docs/performance.md has the method. */
import { mkdirSync } from "node:fs";
import { availableParallelism, loadavg } from "node:os";
import { join } from "node:path";
import { isFinal } from "../../lib/model/run.js";
import { deployLauncher, kubectl, podWith } from "../kubernetes/deploy.js";
import { readMarks, scripted } from "../support/installation-agent.js";
import { until } from "../support/until.js";
import { now } from "./commands.js";
import { median, percentile, printTable } from "./figures.js";
import { onBench, startDev } from "./rig.js";

const samples = 15;
const pace = { everyMs: 100, timeoutMs: 120_000 };

console.log(`${availableParallelism()} cores, load ${loadavg()[0]?.toFixed(2)}`);
await onBench(async (bench) => {
  const control = join(bench.root, "control");
  mkdirSync(control);
  const agentIn = (environment: string) => scripted("", { environment, env: { CONTROL: control } });
  const product = await startDev(bench, "embedded", {
    environments: {
      local: { kind: "local" },
      cluster: { kind: "kubernetes", pod: podWith(control) },
    },
    agents: { local: agentIn("local"), cluster: agentIn("cluster") },
  });
  const { client } = product;
  bench.atEnd((await deployLauncher(product)).close);

  /** From `POST /v1/issues` to the process's first mark, and from its last to the run's end. */
  async function measure(assignee: string) {
    const askedAt = now();
    const issue = await client.createIssue({ title: "Do nothing", assignee });
    const own = () =>
      readMarks(join(control, "marks")).filter((mark) => mark.issue === issue.identifier);
    await until("the process to end", () => own().length === 2, pace);
    const findEnded = async () =>
      (await client.listRuns({ issue: issue.id })).items.find(({ status }) => isFinal(status));
    const { finishedAt } = await until("the run to end", findEnded, pace);
    await until(
      "its pod to go",
      async () => !(await kubectl("get", "jobs", "--output=name")),
      pace,
    );
    const [first, last] = own();
    return { startMs: first!.at - askedAt, endMs: Date.parse(finishedAt!) - last!.at };
  }

  // The first of each is left out. The pod's is first of all, so that the pods' user owns the marks.
  const pairs = [];
  while (pairs.length <= samples)
    pairs.push({ pod: await measure("cluster"), local: await measure("local") });
  const row = (Span: string, field: "startMs" | "endMs") => {
    const [pod, local] = (["pod", "local"] as const).map((where) =>
      pairs.slice(1).map((pair) => pair[where][field]),
    );
    return {
      Span,
      "Local, median ms": median(local!),
      "Pod, median ms": median(pod!),
      "Pod, 95th percentile": percentile(pod!, 0.95),
      "A pod adds, ms": median(pod!) - median(local!),
      Times: median(pod!) / median(local!),
    };
  };
  printTable("The time that a pod adds", [
    row("New issue to process start", "startMs"),
    row("Process end to run end", "endMs"),
  ]);
});
