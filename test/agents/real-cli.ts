/** How to run each pinned CLI so that it talks to a loopback provider and to nothing else. */
import { join } from "node:path";
import type { Cli } from "../runner/adapters/invoke.js";
import type { Refusal, Step } from "./provider.js";

/** The folder of commands that `.ci/install-agents` made. */
export const commands = process.env.WAKELOCK_TEST_AGENTS!;

/** The part of an agent's config that points `cli` at the provider. */
export function offlineAgent(cli: Cli, url: string) {
  const command = [join(commands, cli)];
  if (cli === "claude") {
    const env: Record<string, string> = {
      ANTHROPIC_BASE_URL: url,
      // Only a subscription's login is told of usage limits.
      CLAUDE_CODE_OAUTH_TOKEN: "dummy-credential",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_MAX_RETRIES: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_AUTOUPDATER: "1",
    };
    return { command, args: [], env };
  }
  const args = [
    "model_provider=mock",
    `model_providers.mock={name="mock",base_url="${url}/v1",env_key="MOCK_KEY",wire_api="responses"}`,
    "model_providers.mock.request_max_retries=0",
    "model_providers.mock.stream_max_retries=1",
    "analytics.enabled=false",
    "check_for_update_on_startup=false",
    "features.plugins=false",
  ].flatMap((setting) => ["-c", setting]);
  return { command, args, env: { MOCK_KEY: "dummy-credential" } };
}

/** How each model starts a command without waiting for it. */
export function inBackground(cli: Cli, command: string): Step {
  return cli === "claude"
    ? { tool: "Bash", input: { command, run_in_background: true } }
    : { tool: "exec_command", input: { cmd: command, yield_time_ms: 250 } };
}

/** How each provider refuses a subscription that is used up until `resetAt`. */
export function quotaRefusal(cli: Cli, resetAt: number): Refusal {
  const seconds = resetAt / 1000;
  if (cli === "codex") {
    return { status: 429, error: { type: "usage_limit_reached", resets_at: seconds } };
  }
  return {
    status: 429,
    error: { type: "rate_limit_error", message: "Rate limited" },
    headers: {
      "anthropic-ratelimit-unified-status": "rejected",
      "anthropic-ratelimit-unified-reset": String(seconds),
      "anthropic-ratelimit-unified-representative-claim": "seven_day",
    },
  };
}

/** How each model replaces whole lines of a file. `readOld` is called when the edit is made. */
export function replaceText(cli: Cli, path: string, readOld: () => string, text: string): Step[] {
  if (cli === "claude") {
    const edit = () => ({ file_path: path, old_string: readOld(), new_string: text });
    return [{ tool: "Read", input: { file_path: path } }, () => ({ tool: "Edit", input: edit() })];
  }
  const hunk = () => `@@\n${readOld().replace(/^/gm, "-")}\n${text.replace(/^/gm, "+")}`;
  const patch = () => `*** Begin Patch\n*** Update File: ${path}\n${hunk()}\n*** End Patch`;
  return [() => ({ run: `apply_patch <<'EOF'\n${patch()}\nEOF` })];
}
