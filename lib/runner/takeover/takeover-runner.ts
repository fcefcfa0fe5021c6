/** A runner that holds one lease, serves one takeover, and exits. */
import { createRunnerClient } from "../../client/runner-client.js";
import type { Agent } from "../../model/config.js";
import type { Log } from "../../model/log.js";
import type { RunSpec } from "../../model/protocol.js";
import type { RunnerHandle, SupervisorPorts } from "../ports.js";
import { startRunner } from "../runner.js";
import type { Terminal } from "../runs/takeover.js";
import type { TakeoverStart } from "./messages.js";

const terminalVariables =
  /^(COLORTERM|TERM_PROGRAM(_VERSION)?|TERMINFO(_DIRS)?|NO_COLOR|EDITOR|VISUAL|PAGER|LESS)$/;

/** A person is waiting for the run to be claimed, and this lease gets no notifications. */
const idleSyncMs = 500;

export function startTakeoverRunner(
  { leaseId, wantsShell, ...connection }: TakeoverStart,
  log: Log,
  open: Terminal["open"],
): Pick<RunnerHandle, "stop" | "done"> {
  const variables = Object.entries(process.env).filter(([name]) => terminalVariables.test(name));
  const env = Object.fromEntries(variables.map(([name, value = ""]) => [name, value]));
  let wasHeld = false;
  const runner: RunnerHandle = startRunner(
    { ...connection, log, terminal: { wantsShell, env, open } },
    (ports) =>
      asTakeover(ports, leaseId, () => {
        wasHeld = true;
        void runner.drain();
      }),
  );
  // The lease exists before this runner does, and a runner releases only a lease that it has held.
  const done = runner.done.finally(async () => {
    if (!wasHeld) await createRunnerClient(connection).releaseLease(leaseId);
  });
  return { stop: runner.stop, done };
}

function asTakeover(
  ports: SupervisorPorts,
  leaseId: string,
  onClosed: () => void,
): SupervisorPorts {
  const { machine, log } = ports;
  return {
    ...ports,
    idleSyncMs,
    ids: { ...ports.ids, uuid: () => leaseId },
    machine: {
      ...machine,
      // What dead runners left is for a runner's token to report.
      recover: async () => [],
      async openLeaseScope(id) {
        const scope = await machine.openLeaseScope(id);
        return {
          ...scope,
          run: (spec, ...rest) => scope.run(withoutUnsetVariables(spec, log), ...rest),
          close: () => scope.close().finally(onClosed),
        };
      },
    },
  };
}

/** A `fromEnv` binding names a variable of the runner's, which the person's shell may not have. */
function withoutUnsetVariables(spec: RunSpec, log: Log): RunSpec {
  function keepSet(bindings: Agent["env"]): Agent["env"] {
    const kept = Object.entries(bindings).filter(([name, binding]) => {
      if (typeof binding === "string" || !("fromEnv" in binding)) return true;
      const isSet = Object.hasOwn(process.env, binding.fromEnv);
      if (!isSet)
        log.warn(`${name} is left out, since ${binding.fromEnv} is not set in your shell.`);
      return isSet;
    });
    return Object.fromEntries(kept);
  }
  const { agent, accountEnv } = spec;
  return {
    ...spec,
    agent: { ...agent, env: keepSet(agent.env) },
    accountEnv: accountEnv && keepSet(accountEnv),
  };
}
