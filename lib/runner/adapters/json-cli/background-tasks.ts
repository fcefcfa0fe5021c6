/** Bounds the memory that a CLI's events can take. */
const trackedTasks = 100;

/** The commands, monitors and subagents that an agent has started and does not block on. */
export class BackgroundTasks {
  /** Descriptions by id. */
  private readonly running = new Map<string, string>();
  /** Tasks that the CLI has stopped since the agent last spoke. */
  private stopped: string[] = [];

  start(id: string, description: string): void {
    if (this.running.size < trackedTasks) this.running.set(id, description);
  }

  finish(id: string): void {
    this.running.delete(id);
  }

  finishAll(isFinished: (id: string) => boolean): void {
    for (const id of this.running.keys()) if (isFinished(id)) this.finish(id);
  }

  stop(id: string): void {
    const description = this.running.get(id);
    if (description !== undefined && this.stopped.length < trackedTasks)
      this.stopped.push(description);
    this.finish(id);
  }

  /** The agent has had a turn in which to act on the tasks that were stopped. */
  acknowledge(): void {
    this.stopped = [];
  }

  get areRunning(): boolean {
    return this.running.size > 0;
  }

  /** Descriptions of the tasks whose outcome the agent never learns if it exits now. */
  get unfinished(): string[] {
    return [...this.running.values(), ...this.stopped];
  }
}
