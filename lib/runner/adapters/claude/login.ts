import type { AttachContext, Login } from "../adapter.js";
import { anyOf } from "../errors/patterns.js";

/** A key, a token, or the switch that sends Claude Code to a cloud provider. */
const direct =
  /^(ANTHROPIC_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_\w+)))$/;

/** Claude Code ranks these, so one that is left over could outrank the account's. */
export const anthropicLogin: Login = {
  credentials: anyOf(
    direct,
    /^CLAUDE_CODE_OAUTH_\w+$/,
    /^ANTHROPIC_(CUSTOM_HEADERS|PROFILE|CONFIG_DIR|IDENTITY_TOKEN(_FILE)?)$/,
    /^ANTHROPIC_(FEDERATION_RULE|ORGANIZATION|SERVICE_ACCOUNT|WORKSPACE)_ID$/,
  ),
  folder: "CLAUDE_CONFIG_DIR",
  // Otherwise a key in the `env` of the user's or the project's settings would be used.
  enforce: (env): Record<string, string> =>
    Object.keys(env).some((name) => direct.test(name))
      ? { CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: "1" }
      : {},
};

/** An `apiKeyHelper` in a settings file turns off an account's OAuth token, so it is overridden. */
export function loginArguments({ spec, env }: AttachContext): string[] {
  const isEnforced = spec.accountEnv && env.CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST;
  return isEnforced ? ["--settings", '{"apiKeyHelper":""}'] : [];
}
