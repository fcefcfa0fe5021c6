/** Runs an agent as the runner does, with a real process and no control plane. */
import { join } from "node:path";
import type { RunProgress } from "../../../../lib/model/protocol.js";
import { runAgent } from "../../../../lib/runner/runs/agent.js";
import { fakeAcp, type Handler } from "../../../support/fake-acp.js";
import { createMachine } from "../../../support/site.js";
import { type SpecOptions, secret, specOf } from "../invoke.js";

export interface Options extends Omit<SpecOptions, "session"> {
  /** The name of a known agent to pass for. */
  as?: string;
  /** With this, there is a stored session, `old`. */
  totals?: Record<string, number>;
}

export async function start(handlers: Record<string, Handler>, options: Options = {}) {
  const { as, totals, agent, ...rest } = options;
  const machine = await createMachine();
  const site = await machine.open({ kind: "managed" });
  const { cwd, context } = site;
  const fake = fakeAcp(handlers, as);
  const session = totals ? { id: "old", adapter: "acp", cwd, totals } : null;
  const spec = specOf("acp", { ...rest, cwd, session, agent: { ...fake, ...agent } });
  context.redactor.add(secret);
  const launch: typeof site.launch = (argv, env) =>
    site.launch(argv, { ...fake.env, SECRET: secret, ...env });
  const resultFile = join(context.scratchDirectory, "result.json");
  let progress: RunProgress = {};
  const { log } = machine;
  const ended = runAgent(spec, { ...site, launch, keepsSession: true }, { resultFile }, (next) => {
    progress = next;
  }).then((result) => ({
    ...result,
    session: progress.session,
    usage: progress.usage,
    log: log(),
  }));
  return { ended, log, stop: () => context.stop() };
}

export async function run(handlers: Record<string, Handler>, options?: Options) {
  return (await start(handlers, options)).ended;
}

/** Runs an agent that only has its own way with a prompt. */
export const prompt = (handler: Handler, options?: Options) =>
  run({ "session/prompt": handler }, options);
