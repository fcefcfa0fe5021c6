/** The `fetch` that joins the real client to the real API. */

import type { Hono } from "hono";
import type { ClientOptions } from "../../../lib/client/transport.js";
import { secondMs } from "../../../lib/model/duration.js";
import { injected } from "./faults.js";
import { foreignReply } from "./proxy.js";
import type { Stage } from "./stage.js";

/** The caller's end. */
export interface Link {
  isUp(): boolean;
  /** A proxy answers every request itself. */
  isIntercepted?(): boolean;
  /** Added to every reply. */
  lagMs?(): number;
  /** Hands over a reply, once the caller is able to take it. */
  deliver(act: () => void): void;
}

const reliable: Link = { isUp: () => true, deliver: (act) => act() };
const gatewayTimeoutMs = 30 * secondMs;

export class Network {
  /** The path of each request, in the order of sending. */
  readonly sent: string[] = [];
  private readonly unanswered = new Set<(error: unknown) => void>();
  private isClosed = false;

  constructor(
    private readonly stage: Stage,
    private readonly api: Hono,
  ) {}

  connect(token: string, link = reliable): ClientOptions {
    const fetch = (url: string, init: RequestInit) => this.exchange(link, url, init);
    // The client's own timeout is on the real clock, so it must never be the one to fire.
    return { url: "http://plane", token, fetch, timeoutMs: 2 ** 30 };
  }

  /** Fails the calls that are under way, so that the client lets go of its real timers. */
  close(): void {
    this.isClosed = true;
    for (const reject of this.unanswered) reject(new Error("The simulation is over"));
  }

  private exchange(link: Link, url: string, init: RequestInit): Promise<Response> {
    if (this.isClosed) return Promise.reject(new Error("The simulation is over"));
    const { time, faults, random } = this.stage;
    const path = url.slice(url.indexOf("/v1"));
    const { fault, ms = 0, body } = faults.injectionFor({ kind: "http", target: path }) ?? {};
    this.sent.push(path);

    return new Promise((resolve, reject) => {
      const settle = (answer: Response | undefined) =>
        link.deliver(() => {
          cancelTimeout();
          this.unanswered.delete(reject);
          if (answer) resolve(answer);
          else reject(new Error(injected));
        });
      const cancelTimeout = time.after(gatewayTimeoutMs, () => settle(undefined));
      this.unanswered.add(reject);
      init.signal?.addEventListener("abort", () => settle(undefined));
      if (fault === "request lost" || !link.isUp()) {
        return void time.after(fault ? ms : secondMs, () => settle(undefined));
      }

      if (body) return void time.after(faults.latencyMs(), () => settle(new Response(body)));
      const isForeign = fault === "foreign reply";
      if (link.isIntercepted?.() || (isForeign && random.chance(0.5))) {
        return void time.after(faults.latencyMs(), () => settle(foreignReply(random)));
      }
      time.after(fault === "request late" ? ms : faults.latencyMs(), async () => {
        const done = this.stage.work();
        const answer = await this.api.fetch(requestOf(url, init));
        const seen = isForeign ? foreignReply(random) : answer;
        const isLost = fault === "reply lost" || !link.isUp();
        const delayMs = fault === "reply late" ? ms : faults.latencyMs();
        time.after(delayMs + (link.lagMs?.() ?? 0), () => settle(isLost ? undefined : seen));
        done();
      });
    });
  }
}

/** As much of a request as the API reads. A real one's streams would cost more than its step. */
function requestOf(url: string, { method, headers, body = "" }: RequestInit): Request {
  const length = String(Buffer.byteLength(String(body)));
  const all = new Map(Object.entries({ ...headers, "content-length": length }));
  const get = (name: string) => all.get(name) ?? null;
  return { url, method, headers: { get }, text: async () => body } as unknown as Request;
}
