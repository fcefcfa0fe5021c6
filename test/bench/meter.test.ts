import { expect, test } from "vitest";
import { createMeter } from "./meter.js";

const Key = { pk: { S: "a" }, sk: { S: "-" } };
const item = (bytes: number, more = {}) => ({ ...Key, d: { S: "x".repeat(bytes - 7) }, ...more });
const dueAt = (N: string) => ({ ds: { N: "1" }, da: { N } });

/** What the last of the requests is billed. */
function billed(...requests: [action: string, input: object, output?: object][]) {
  const meter = createMeter();
  for (const [action, input, output = {}] of requests) {
    meter.take();
    meter.add({ service: "dynamodb", action, input, output, caller: "", fault: undefined });
  }
  return meter.take();
}

test("a write is billed by the kilobyte, of the old item if that is larger", () => {
  expect(billed(["PutItem", { Item: item(1_024) }]).writeUnits).toBe(1);
  expect(billed(["PutItem", { Item: item(1_025) }], ["DeleteItem", { Key }]).writeUnits).toBe(2);
});

test("a transaction is billed twice, with its checks, also when it is cancelled", () => {
  const other = { ...Key, pk: { S: "b" } };
  const TransactItems = [
    { Put: { Item: item(9, dueAt("1")) } },
    { ConditionCheck: { Key: other } },
  ];
  expect(billed(["TransactWriteItems", { TransactItems }, { __type: "Cancelled" }])).toMatchObject({
    writeUnits: 4,
    indexUnits: 0,
    storedBytes: 0,
  });
});

test.each([
  ["stays", dueAt("1"), 0],
  ["moves", dueAt("2"), 2],
  ["goes", {}, 1],
])("an index entry that %s is billed accordingly", (_, after, units) => {
  const put = (more: object): [string, object] => ["PutItem", { Item: item(9, more) }];
  expect(billed(put(dueAt("1")), put(after)).indexUnits).toBe(units);
});

test("a read costs a unit for each 4 KB, or for nothing, and half that from an index", () => {
  expect(billed(["GetItem", { Key }]).readUnits).toBe(1);
  const Items = [item(3_000), item(3_000)];
  expect(billed(["Query", { ConsistentRead: true }, { Items }]).readUnits).toBe(2);
  expect(billed(["Query", {}, { Items }]).readUnits).toBe(1);
});
