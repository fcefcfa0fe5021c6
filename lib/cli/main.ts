#!/usr/bin/env node
import { systemCodeOf } from "../system/os-error.js";
import { runCli } from "./program.js";

// A closed pipe, as in `wakelock logs APP-1 | head`, is not an error.
process.stdout.on("error", (error) => {
  if (systemCodeOf(error) !== "EPIPE") throw error;
  process.exit();
});

await runCli(process.argv.slice(2));
