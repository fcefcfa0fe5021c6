import { join } from "node:path";

/** It returns a result, `{ error }`, or nothing for the usual result. */
// biome-ignore lint/suspicious/noExplicitAny: the tools are those of acp-agent.mjs
export type Handler = (tools: any) => unknown;

/**
 * An agent's config for acp-agent.mjs, with handlers by method. They are sent as source text, so
 * they can use nothing around them. `name` makes it pass for a known agent.
 */
export function fakeAcp(handlers: Record<string, Handler> = {}, name?: string) {
  const entries = Object.entries(handlers).map(([method, handler]) => `"${method}": ${handler}`);
  const program = [process.execPath, join(import.meta.dirname, "acp-agent.mjs")];
  return {
    adapter: "acp" as const,
    command: name ? [...program, name, "acp"] : program,
    env: { FAKE_HANDLERS: `{ ${entries.join(", ")} }` },
  };
}
