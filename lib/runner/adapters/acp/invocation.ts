import type { Readable } from "node:stream";
import type { Env } from "../../machine/programs.js";
import type { ProcessExit } from "../../processes/command.js";
import type { AdapterContext, AgentResult, Invocation } from "../adapter.js";
import { CliInvocation } from "../json-cli/invocation.js";
import { Conversation } from "./conversation.js";
import { denialAdvice } from "./endings.js";
import { describePermissions } from "./permissions.js";
import { nameOf, profileOf } from "./profiles.js";

/** One start of an ACP agent. It is read like any CLI that prints JSON lines, and is also answered. */
export class AcpInvocation implements Invocation {
  readonly argv: readonly string[];
  readonly env: Env;
  readonly stdin: Readable;
  private readonly cli: CliInvocation<Conversation>;
  private readonly conversation: Conversation;
  private readonly done: Promise<void>;
  /** An error of the runner's own in the conversation. The next call throws it. */
  private fault: unknown;

  constructor(context: AdapterContext) {
    const { agent } = context.spec;
    const profile = profileOf(agent);
    const defaults = Object.entries({
      ...profile?.loginDefaults(context),
      ...profile?.runDefaults?.(context),
    });
    this.cli = new CliInvocation(context, {
      name: nameOf(agent),
      argv: [...(agent.command ?? []), ...agent.args],
      env: Object.fromEntries(defaults.filter(([name]) => !(name in context.env))),
      hasNoisyStderr: profile !== undefined,
      createReader: (state, transcript) => new Conversation(context, state, transcript),
      dropsSeconds: false,
      unusableSession: /\bsession .{0,60}(?:not found|does not exist)|(?:unknown|invalid) session/i,
      denialAdvice,
      advice: [
        [/unknown (?:option|argument)|^usage:/im, "Check the agent's `command` and `args`."],
        [
          /method not found/i,
          "Check that its command speaks ACP, and needs no file or terminal methods of the client's.",
        ],
      ],
    });
    this.argv = this.cli.argv;
    this.env = this.cli.env;
    this.conversation = this.cli.reader;
    this.stdin = this.conversation.wire.stdin;
    this.done = this.conversation
      .run(this.cli.stdin + describePermissions(agent))
      .then(() => this.cli.poll())
      .catch((error: unknown) => {
        this.fault = error;
      });
  }

  onOutput(stream: "stdout" | "stderr", text: string): void {
    this.cli.onOutput(stream, text);
  }

  poll(): void {
    if (this.fault) throw this.fault;
    this.conversation.checkDeadline();
    this.cli.poll();
  }

  cancel(): void {
    this.conversation.cancel();
  }

  async readResult(exit: ProcessExit, wasStopped: boolean): Promise<AgentResult> {
    // The last message may have no line feed, and the library may not have handled it yet.
    this.cli.onOutput("stdout", "\n");
    this.conversation.wire.endOutput();
    await this.done;
    if (this.fault) throw this.fault;
    const result = await this.cli.readResult(exit, wasStopped);
    // Agents give no reliable reason. If a fresh session fails alike, the runner keeps the old one.
    const isRejected = this.conversation.wasResumeRefused && result.ending.outcome !== "quota";
    return isRejected ? { ...result, session: null, sessionRejected: true } : result;
  }
}
