/** Carries JSON-RPC messages between an agent's pipes and the protocol's library. */
import { PassThrough } from "node:stream";
import type { AnyMessage, Stream } from "@agentclientprotocol/sdk";

/** A working agent waits for its answers, and so never comes near these. */
const maxUnhandledMessages = 10_000;
const maxUnreadBytes = 8 * 1024 * 1024;

export class Wire implements Stream {
  /** The agent's standard input. */
  readonly stdin = new PassThrough();
  readonly readable: ReadableStream<AnyMessage>;
  readonly writable: WritableStream<AnyMessage>;
  private incoming: ReadableStreamDefaultController<AnyMessage> | undefined;
  private readonly unanswered = new Set<unknown>();

  constructor() {
    this.readable = new ReadableStream({
      start: (controller) => {
        this.incoming = controller;
      },
      cancel: () => {
        this.incoming = undefined;
      },
    });
    this.writable = new WritableStream({ write: (message) => this.send(message) });
  }

  /** Whether the agent sends requests faster than they are handled, or does not read the answers. */
  get isFlooded(): boolean {
    const unhandled = -(this.incoming?.desiredSize ?? 0);
    return unhandled > maxUnhandledMessages || this.stdin.writableLength > maxUnreadBytes;
  }

  /** Returns false for a response to no request, which the library would print on the console. */
  receive(message: AnyMessage): boolean {
    if (!("method" in message) && !this.unanswered.delete(message.id)) return false;
    this.incoming?.enqueue(message);
    return true;
  }

  /** The library handles what it has been given, and then fails each request that is still open. */
  endOutput(): void {
    this.incoming?.close();
    this.incoming = undefined;
  }

  private send(message: AnyMessage): void {
    if ("method" in message && "id" in message) this.unanswered.add(message.id);
    if (this.stdin.writable) this.stdin.write(`${JSON.stringify(message)}\n`);
  }
}
