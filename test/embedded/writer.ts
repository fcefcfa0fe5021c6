/** A process that holds a store open, with one message in flight, and commits pairs without end. */
import { writeSync } from "node:fs";
import { openEmbeddedStore } from "../../lib/embedded/store.js";

const { table, queue } = openEmbeddedStore(process.argv[2]!);
await queue.send("claim", [{ body: "in flight", delayMs: 0 }]);
await queue.receive("claim", new AbortController().signal);

for (let count = 1; ; count++) {
  const id = crypto.randomUUID();
  const actions = ["left", "right"].map((sk) => {
    const item = { pk: "pair", sk, version: id, format: 1, data: `${count}` };
    return { type: "put", item, expected: "anything" } as const;
  });
  await table.commit({ id, actions });
  // This also ends the process if the test that reads it has gone.
  writeSync(1, `${count}\n`);
  await new Promise((resolve) => setTimeout(resolve, 1));
}
