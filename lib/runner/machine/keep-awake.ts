import { type ChildProcess, spawn } from "node:child_process";
import { secondMs } from "../../model/duration.js";
import type { Log } from "../../model/log.js";

/** With `-w`, caffeinate exits when the runner does, even if the runner is killed. */
const caffeinate = ["/usr/bin/caffeinate", "-i", "-w", String(process.pid)];

/** Keeps a Mac from idle sleep while runs are live. One process serves runs that follow closely. */
export class KeepAwake {
  private holders = 0;
  private child: ChildProcess | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly log: Log,
    private readonly argv = process.platform === "darwin" ? caffeinate : [],
    private readonly lingerMs = 30 * secondMs,
  ) {}

  async during(work: Promise<unknown>): Promise<void> {
    const [command, ...args] = this.argv;
    if (command === undefined) return;
    clearTimeout(this.timer);
    this.holders++;
    this.child ??= spawn(command, args, { stdio: "ignore", detached: true }).on(
      "error",
      ({ message }) => this.log.warn("Cannot keep the machine awake", { error: message }),
    );
    this.child.unref();
    await work;
    if (--this.holders === 0) this.timer = setTimeout(() => this.release(), this.lingerMs).unref();
  }

  release(): void {
    clearTimeout(this.timer);
    this.child?.kill();
    this.child = undefined;
  }
}
