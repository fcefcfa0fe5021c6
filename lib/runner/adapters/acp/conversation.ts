/** The client's side of the protocol, for one start of an agent. */
import {
  type AnyMessage,
  type ClientConnection,
  client,
  type PermissionOption,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
} from "@agentclientprotocol/sdk";
import * as z from "zod";
import { acpAgentOf } from "../../../model/acp-agents.js";
import { formatDuration, minuteMs } from "../../../model/duration.js";
import type { Ending } from "../../../model/protocol.js";
import type { Usage } from "../../../model/run.js";
import type { AdapterContext } from "../adapter.js";
import { Amount, loose } from "../json-cli/loose-fields.js";
import type { CliState, EventReader, FinalEvent } from "../json-cli/state.js";
import type { Transcript } from "../json-cli/transcript.js";
import { denialAdvice, failed, finalOfError, finalOfStop } from "./endings.js";
import { nameOf, type Profile, profileOf } from "./profiles.js";
import { AgentFault, type OpenSession, openSession, ResumeError, request } from "./session.js";
import { Turn } from "./turn.js";
import { SessionUpdate, ToolCall } from "./updates.js";
import { Wire } from "./wire.js";

/** Time enough for `npx` to download an agent, and for a long session to load. */
const openingMs = 2 * minuteMs;

/** Some agents end their turn at a denial. They are asked to go on, this many times at most. */
const maxReprompts = 5;
const reprompt =
  "Wakelock denied your last tool call, and nobody is here to approve it. " +
  "Carry on without it. If you cannot, say what you need and end your turn.";

const Envelope = z.object({
  jsonrpc: z.literal("2.0"),
  id: z.union([z.string(), z.number(), z.null()]).optional(),
  method: z.string().optional(),
  params: z.unknown().optional(),
});

const Prompted = z.object({
  stopReason: z.string(),
  /** This is not yet in the stable protocol. */
  usage: loose(z.object({ totalTokens: Amount })),
});

export class Conversation implements EventReader {
  readonly wire = new Wire();
  /** The agent answered the request to resume the stored session with an error. */
  wasResumeRefused = false;
  private readonly name: string;
  private readonly profile: Profile | undefined;
  private readonly turn: Turn;
  private readonly connection: ClientConnection;
  private readonly openByMs = performance.now() + openingMs;
  /** Set just before the first prompt. Updates that come earlier are a replay of old ones. */
  private sessionId: string | undefined;
  private isCancelled = false;

  constructor(
    private readonly context: AdapterContext,
    private readonly state: CliState,
    private readonly transcript: Transcript,
  ) {
    this.name = nameOf(context.spec.agent);
    this.profile = profileOf(context.spec.agent);
    this.turn = new Turn(context, this.profile, state, transcript);
    this.connection = client()
      .onRequest("session/request_permission", ({ params }) => this.answerPermission(params))
      .onRequest("*", ({ method }) => this.refuseMethod(method))
      .connect(this.wire);
  }

  get overLimit(): Ending | undefined {
    return this.turn.overLimit;
  }

  /** Resolves when the agent has answered, has failed, or has no more output. */
  async run(prompt: string): Promise<void> {
    try {
      const session = await openSession(this.connection.agent, this.context.spec);
      if (!this.isCancelled) this.end(await this.work(session, prompt));
    } catch (error) {
      this.onError(error);
    } finally {
      this.turn.endMessage();
      // An agent exits when its input ends.
      this.wire.stdin.end();
    }
  }

  cancel(): void {
    this.isCancelled = true;
    const { sessionId } = this;
    if (sessionId === undefined) this.connection.close();
    // This fails only if the connection has closed, and then there is no turn to cancel.
    else this.connection.agent.notify("session/cancel", { sessionId }).catch(() => undefined);
  }

  checkDeadline(): void {
    if (this.sessionId !== undefined || performance.now() < this.openByMs) return;
    this.abandon(
      `did not open a session within ${formatDuration(openingMs)}. Check that its command speaks ACP, and that it is not waiting for a login.`,
    );
  }

  read(event: unknown): void {
    const message = Envelope.safeParse(event).data;
    if (message?.method !== undefined && message.id === undefined) {
      // Updates are read at once. The library would queue them, and nothing slows an agent down.
      if (message.method === "session/update") this.onUpdate(message.params);
    } else if (!message || !this.wire.receive(event as AnyMessage)) {
      this.transcript.note("not ACP", JSON.stringify(event));
    } else if (this.wire.isFlooded) {
      this.abandon("sent requests without waiting for the answers.");
    }
  }

  isOwnLine(line: string): boolean {
    const error = this.profile?.loggedError?.exec(line)?.[1];
    if (error === undefined || this.state.final) return true;
    this.transcript.note("error", error);
    this.state.gaveUp(this.context.redact(error));
    return false;
  }

  /** A lost update is only a gap in the log. A lost request or response would be awaited for ever. */
  onOverlongLine(start: string): void {
    if (
      /^\{(?:\s*"jsonrpc":\s*"2\.0",)?\s*"(?:id|result|error)"|^.{0,100}"session\/request_permission"/.test(
        start,
      )
    )
      this.abandon("sent a request or a response that is too long to read. The log has its start.");
  }

  readUsage(): { usage: Usage; totals: Usage } {
    return this.turn.readUsage();
  }

  private async work(session: OpenSession, prompt: string): Promise<FinalEvent> {
    this.begin(session);
    for (let count = 0; count <= maxReprompts; count++) {
      const text = count === 0 ? prompt : reprompt;
      const params = { sessionId: session.id, prompt: [{ type: "text", text }] };
      const { stopReason, usage } = await request(
        this.connection.agent,
        "session/prompt",
        params,
        Prompted,
      );
      this.turn.addTokens(usage?.totalTokens ?? 0);
      const isFinished = stopReason === "end_turn" && !this.isCancelled;
      if (isFinished) this.state.answered();
      if (!isFinished || !this.turn.stoppedAtDenial) return finalOfStop(this.name, stopReason);
    }
    const calls = [...new Set(this.state.denials.lines)].map((line) => `- ${line}`);
    const message = [
      `${this.name} could not go on without calls that were denied. ${denialAdvice}`,
      ...calls,
    ].join("\n");
    return { kind: "ended", ending: { outcome: "failed", code: "permission_denied", message } };
  }

  private begin({ id, isResumable, agentInfo }: OpenSession): void {
    this.sessionId = id;
    if (isResumable) this.state.sessionId = id;
    this.transcript.note("session", [id, agentInfo?.name, agentInfo?.version].join(" "));
    const known = acpAgentOf([agentInfo?.name ?? ""]);
    if (this.profile || !known) return;
    this.transcript.note(
      "warning",
      `The agent's command does not name ${known}, so Wakelock's settings for it are not in effect. Name the program or script "${known}".`,
    );
  }

  private onUpdate(params: unknown): void {
    const { sessionId, update } = SessionUpdate.safeParse(params).data ?? {};
    if (update && sessionId === this.sessionId && !this.state.final) this.turn.read(update);
  }

  private answerPermission({
    toolCall,
    options,
  }: RequestPermissionRequest): RequestPermissionResponse {
    if (this.isCancelled || this.turn.overLimit) return { outcome: { outcome: "cancelled" } };
    const find = (kind: string): PermissionOption | undefined =>
      options.find((each) => each.kind === kind);
    // An "always" may be saved in the user's own settings, and would skip the next question.
    const isFull = this.context.spec.agent.permissions === "full";
    const allow = find("allow_once") ?? (isFull ? find("allow_always") : undefined);
    const isAllowed = this.turn.decide(ToolCall.parse(toolCall), allow !== undefined);
    const optionId = (isAllowed ? allow : find("reject_once"))?.optionId;
    return {
      outcome:
        optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId },
    };
  }

  /** opencode offers each edit to the client in this way, and then makes it all the same. */
  private refuseMethod(method: string): never {
    if (!this.profile) this.transcript.note("refused", `${method}, which Wakelock does not offer`);
    throw RequestError.methodNotFound(method);
  }

  private onError(error: unknown): void {
    this.wasResumeRefused = error instanceof ResumeError;
    const cause = error instanceof ResumeError ? error.cause : error;
    if (cause instanceof AgentFault) this.end(failed(`${this.name} ${cause.message}`));
    else if (cause instanceof RequestError) {
      this.transcript.note("error", cause.message);
      this.end(finalOfError(this.name, cause, this.context.redact));
    }
    // Once the agent's output has ended, its exit and its last lines say why.
    else if (!this.connection.signal.aborted) throw error;
  }

  private abandon(fault: string): void {
    this.end(failed(`${this.name} ${fault}`));
    this.connection.close();
  }

  /** The answer to a cancelled prompt is no result. opencode even calls it a finished turn. */
  private end(final: FinalEvent): void {
    if (!this.isCancelled) this.state.final ??= final;
  }
}
