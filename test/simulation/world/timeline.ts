interface Event {
  readonly at: number;
  act: (() => void) | undefined;
}

/** Virtual time. One event happens at a time, and all that it sets off settles before the next. */
export class Timeline {
  /** The events are sorted latest first, since most new ones are due soon and go near the end. */
  private readonly events: Event[] = [];
  private isStopped = false;

  constructor(public now: number) {}

  /** Schedules an event, and returns a function that cancels it. */
  after(ms: number, act: () => void): () => void {
    const event: Event = { at: this.now + Math.max(0, Math.ceil(ms)), act };
    const { events } = this;
    let index = events.length;
    for (; index > 0 && events[index - 1]!.at <= event.at; index--) {
      events[index] = events[index - 1]!;
    }
    events[index] = event;
    return () => {
      event.act = undefined;
    };
  }

  readonly sleep = (ms: number): Promise<void> =>
    new Promise((resolve) => void this.after(ms, resolve));

  stop(): void {
    this.isStopped = true;
  }

  /** Runs events until the timeline is stopped, or none is left. */
  run(): Promise<void> {
    return new Promise((resolve, reject) => {
      // A tick that a microtask asks for comes once no microtask is left, and costs no system call.
      const settled = Promise.resolve();
      // It waits for a second tick, so that a batch of reads which was opened in the first is sent.
      const askForTick = () => process.nextTick(() => void settled.then(askAgain));
      const askAgain = () => process.nextTick(advance);
      const advance = () => {
        let event = this.events.pop();
        while (event && !event.act) event = this.events.pop();
        if (!event || this.isStopped) return resolve();
        this.now = event.at;
        try {
          event.act?.();
          void settled.then(askForTick);
        } catch (error) {
          reject(error);
        }
      };
      void settled.then(askForTick);
    });
  }
}
