/** The entry points in this process. `npm run test:deploy` runs their bundles from wake to finish. */
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { functionVariables } from "../../lib/aws/definitions.js";
import { openAwsStore } from "../../lib/aws/local.js";
import { QueueName } from "../../lib/model/messages.js";
import { type Emulators, startEmulators } from "../support/emulators.js";

const context = { awsRequestId: "request-1", functionName: "test" } as never;
let aws: Emulators;

beforeAll(async () => {
  aws = await startEmulators();
  const { queueUrls, close } = await openAwsStore({ endpoint: aws.url });
  close();
  vi.stubEnv("AWS_ENDPOINT_URL", aws.url);
  vi.stubEnv(functionVariables.installation, "Prod");
  vi.stubEnv(functionVariables.table, "wakelock");
  for (const name of QueueName.options) {
    vi.stubEnv(functionVariables.queueUrl(name), queueUrls[name].url);
    vi.stubEnv(functionVariables.deadLetterUrl(name), queueUrls[name].deadLetterUrl);
  }
});
afterAll(() => aws.close());

function captureLines() {
  const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  return () => write.mock.calls.map(([line]) => JSON.parse(`${line}`));
}

test("a sweep that finds nothing writes no log line and no metric", async () => {
  const { handler } = await import("../../functions/sweep.js");
  const lines = captureLines();
  await handler({}, context);
  expect(lines()).toEqual([]);
});

test("a log line carries its fields and its request, and a count is written once", async () => {
  const { observed, plane } = await import("../../functions/runtime.js");
  const lines = captureLines();
  await observed(async () => {
    plane.log.info("Parked", { runId: "run-1" });
    plane.count("RunsParked");
  })({}, context);
  await observed(async () => {})({}, context);
  const metric = { Namespace: "Wakelock", Dimensions: [["service"]] };
  expect(lines()).toMatchObject([
    { level: "INFO", message: "Parked", runId: "run-1", function_request_id: "request-1" },
    { RunsParked: 1, service: "Prod", _aws: { CloudWatchMetrics: [metric] } },
  ]);
});

test("a sweep that cannot read the table fails, for its alarm, and counts a fault", async () => {
  const { handler } = await import("../../functions/sweep.js");
  const lines = captureLines();
  onTestFinished(aws.inject({ fault: "error", times: Infinity }).stop);
  await expect(handler({}, context)).rejects.toThrow();
  expect(lines().filter((line) => line.Faults)).toHaveLength(1);
});

test("a function that lacks a variable names it as it loads", async () => {
  vi.resetModules();
  vi.stubEnv(functionVariables.table, undefined);
  await expect(import("../../functions/runtime.js")).rejects.toThrow("WAKELOCK_TABLE is not set");
});
