/** How to run each pinned ACP agent so that it talks to a loopback provider and to nothing else. */
import { join } from "node:path";
import type { Refusal } from "./provider.js";
import { commands } from "./real-cli.js";

export const acpClis = ["gemini", "opencode"] as const;
export type AcpCli = (typeof acpClis)[number];

export const geminiSettings = {
  privacy: { usageStatisticsEnabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
};

/** Only a file in its home turns Gemini CLI's statistics off, and a sandbox's home starts empty. */
const withSettings =
  'mkdir -p ~/.gemini && echo "$SETTINGS" > ~/.gemini/$$ && mv ~/.gemini/$$ ~/.gemini/settings.json && exec "$0" "$@"';

/** An agent's config that points `cli` at the provider. Its `model` is not the CLI's default. */
export function offlineAcpAgent(cli: AcpCli, url: string) {
  if (cli === "gemini") {
    const env: Record<string, string> = {
      GOOGLE_GEMINI_BASE_URL: url,
      GOOGLE_VERTEX_BASE_URL: url,
      GEMINI_API_KEY: "dummy-credential",
      GEMINI_TELEMETRY_ENABLED: "false",
      SETTINGS: JSON.stringify(geminiSettings),
    };
    const command = ["sh", "-c", withSettings, join(commands, cli), "--acp"];
    return { adapter: "acp" as const, command, model: "gemini-2.5-pro", env };
  }
  // A thousand tokens cost a dollar.
  const model = {
    cost: { input: 1_000, output: 1_000 },
    limit: { context: 200_000, output: 8_000 },
  };
  const mock = {
    npm: "@ai-sdk/openai-compatible",
    env: ["OPENAI_API_KEY"],
    options: { baseURL: `${url}/v1` },
    models: { usual: model, chosen: model },
  };
  const env: Record<string, string> = {
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      enabled_providers: ["mock"],
      provider: { mock },
      model: "mock/usual",
      share: "disabled",
      // Each session's title would take a request of its own.
      agent: { title: { disable: true } },
    }),
    OPENAI_API_KEY: "dummy-credential",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    // It installs packages when it starts.
    npm_config_offline: "true",
  };
  return {
    adapter: "acp" as const,
    command: [join(commands, cli), "acp"],
    model: "mock/chosen",
    env,
  };
}

/** How each provider refuses a key whose quota is spent for an hour. */
export function spentQuota(cli: AcpCli): Refusal {
  const message = "You exceeded your current quota.";
  return cli === "gemini"
    ? { status: 429, error: { code: 429, message: `${message} Please retry in 3600s.` } }
    : {
        status: 429,
        error: { message, type: "insufficient_quota" },
        headers: { "retry-after": "3600" },
      };
}

export function badKey(cli: AcpCli): Refusal {
  return cli === "gemini"
    ? {
        status: 400,
        error: { code: 400, message: "API key not valid. Please pass a valid API key." },
      }
    : { status: 401, error: { message: "Incorrect API key provided.", code: "invalid_api_key" } };
}
