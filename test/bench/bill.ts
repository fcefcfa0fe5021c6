/** From counts to dollars, at us-east-1's prices and with no free tier. */
import { printTable, sum, verdict } from "./figures.js";
import type { Usage } from "./meter.js";

export interface Counts extends Usage {
  readonly apiCalls: number;
  readonly sweeps: number;
  readonly logLines: number;
  readonly logBytes: number;
}

const gigabyte = 2 ** 30;

const usd = {
  writeUnit: 0.625 / 1e6,
  readUnit: 0.125 / 1e6,
  /** For a month: the table, and its point-in-time recovery. */
  storedByte: (0.25 + 0.2) / gigabyte,
  sqsRequest: 0.4 / 1e6,
  invocation: 0.2 / 1e6,
  gigabyteSecond: 0.0000133334,
  apiCall: 1 / 1e6,
  /** Taken in, and kept for a month. */
  logByte: (0.5 + 0.03) / gigabyte,
  alarmMetric: 0.1,
};

/**
 * Lambda's time cannot be counted, so it is assumed: each request takes this long, and none is made
 * while another is under way.
 */
const assumedMs = { invocation: 5, plainRequest: 5, transaction: 25, sqsRequest: 15 };
const functionGigabytes = 0.5;
const logBytesPer = { accessLine: 130, event: 26 };

type Charge = readonly [part: string, quantity: number, usdEach: number];

/** The number of 20 s long polls in 30 days. */
const receivesOfOnePoller = 129_600;

/** For 30 days, from the template. Each of the three mappings has a cap, and so five pollers. */
export const standingCharges: Charge[] = [
  ["SQS empty receives, Lambda's", 3 * 5 * receivesOfOnePoller, usd.sqsRequest],
  ["SQS empty receives, the runner's", receivesOfOnePoller, usd.sqsRequest],
  ["Metrics that alarms read", 9, usd.alarmMetric],
];

function chargesOf(counts: Counts): Charge[] {
  const { apiCalls, batchesReceived, sqsRequests, logLines } = counts;
  const invocations = apiCalls + batchesReceived + counts.sweeps;
  // It is Lambda's poller that receives and deletes a batch, and a runner its notifications.
  const sqsByFunctions = Math.max(0, sqsRequests - 2 * batchesReceived - counts.notifications);
  const functionMs =
    invocations * assumedMs.invocation +
    counts.plainRequests * assumedMs.plainRequest +
    counts.transactions * assumedMs.transaction +
    sqsByFunctions * assumedMs.sqsRequest;
  const logBytes =
    counts.logBytes + apiCalls * logBytesPer.accessLine + (apiCalls + logLines) * logBytesPer.event;
  return [
    ["DynamoDB write units", counts.writeUnits, usd.writeUnit],
    ["DynamoDB index write units", counts.indexUnits, usd.writeUnit],
    ["DynamoDB read units", counts.readUnits, usd.readUnit],
    ["DynamoDB bytes, for a month", counts.storedBytes, usd.storedByte],
    ["SQS requests", sqsRequests, usd.sqsRequest],
    ["HTTP API calls", apiCalls, usd.apiCall],
    ["Lambda invocations", invocations, usd.invocation],
    ["Lambda GB-seconds, assumed", (functionMs / 1_000) * functionGigabytes, usd.gigabyteSecond],
    ["Log bytes", logBytes, usd.logByte],
  ];
}

/** The bill for `times` as much as was counted, with `fixed` on top. */
export function printBill(
  title: string,
  counts: Counts,
  times: number,
  mostUsd: number,
  fixed: Charge[] = [],
) {
  const scaled = chargesOf(counts).map(
    ([part, count, each]): Charge => [part, count * times, each],
  );
  const rows = [...scaled, ...fixed].map(([Part, Quantity, each]) => ({
    Part,
    Quantity,
    Dollars: Quantity * each,
  }));
  const total = sum(rows.map(({ Dollars }) => Dollars));
  printTable(`AWS cost of ${title}`, [
    ...rows.map((row) => ({ ...row, Dollars: row.Dollars.toFixed(4) })),
    { Part: "Total", Dollars: total.toFixed(4), Target: verdict(total <= mostUsd) },
  ]);
}
