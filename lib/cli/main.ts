#!/usr/bin/env node
import { CommanderError } from "commander";
import { exitCodes, systemCodeOf } from "./errors.js";
import { printJson } from "./output.js";
import { createProgram } from "./program.js";

// A reader that has seen enough, as in `wakelock logs APP-1 | head`, is no fault.
process.stdout.on("error", (error) => {
  if (systemCodeOf(error) !== "EPIPE") throw error;
  process.exit();
});

try {
  await createProgram().parseAsync();
} catch (error) {
  process.exitCode = await exitCodeOf(error, process.argv.includes("--json"));
}

async function exitCodeOf(error: unknown, json: boolean): Promise<number> {
  if (!(error instanceof CommanderError)) {
    const { reportError } = await import("./report-error.js");
    return reportError(error, json);
  }
  // Commander has shown its help or its complaint already.
  if (error.exitCode === 0) return exitCodes.ok;
  const message = error.message.replace(/^error: /, "");
  if (json) printJson({ error: { code: "usage", message } });
  return exitCodes.usage;
}
