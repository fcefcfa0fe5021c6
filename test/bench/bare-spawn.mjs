// The baseline: COUNT AT_ONCE COMMAND... It is a small process of its own, because a fork takes
// longer the larger its parent is, and a slow baseline would flatter every ratio.
import { spawn } from "node:child_process";
import { once } from "node:events";

const [count, atOnce, command, ...args] = process.argv.slice(2);
const { PATH, MARKS } = process.env;
let left = Number(count);

async function spawnInTurn() {
  while (left-- > 0) {
    // In the place of an issue, the mark carries the time at which the process was asked for.
    const WAKELOCK_ISSUE_IDENTIFIER = `${performance.timeOrigin + performance.now()}`;
    const env = { PATH, MARKS, WAKELOCK_ISSUE_IDENTIFIER };
    await once(spawn(command, args, { env, stdio: "ignore" }), "exit");
  }
}

await Promise.all(Array.from({ length: Number(atOnce) }, spawnInTurn));
