import type { Agent } from "../../model/config.js";
import { acpAdapter } from "./acp/acp.js";
import type { Adapter } from "./adapter.js";
import { claudeAdapter } from "./claude/claude.js";
import { codexAdapter } from "./codex/codex.js";
import { processAdapter } from "./process.js";

export const adapters: Readonly<Record<Agent["adapter"], Adapter>> = {
  claude: claudeAdapter,
  codex: codexAdapter,
  acp: acpAdapter,
  process: processAdapter,
};

export const homeVariables = Object.values(adapters).flatMap((adapter) => adapter.homeVariables);

export const logins = Object.values(adapters).flatMap((adapter) => adapter.logins ?? []);
