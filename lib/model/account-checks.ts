import type { Config } from "./config.js";
import { type Findings, warning } from "./config-fields.js";
import { lookUp } from "./fields.js";

/** An account with no `env` uses the runner's own login, which may be that of another in the list. */
export function* checkSeparateLogins(path: string[], list: string[], config: Config): Findings {
  const accounts = list.flatMap((name) => {
    const account = lookUp(config.accounts, name);
    return account ? { name, ...account } : [];
  });
  const [plain, other] = accounts.filter(({ env }) => !env);
  if (!plain) return;
  if (other) {
    const both = `"${plain.name}" and "${other.name}" have no env, so they are one login.`;
    yield* warning(path, `${both} Give one of them its credentials in env.`);
  }
  for (const { name, env = {} } of accounts) {
    for (const [variable, binding] of Object.entries(env)) {
      if (typeof binding === "string" || !("fromEnv" in binding) || binding.fromEnv !== variable)
        continue;
      const risk = `"${plain.name}" has no env, so its runs may inherit ${variable}, which is "${name}"'s.`;
      yield* warning(path, `${risk} Give it an env, or \`env: {}\` for the login in the home.`);
    }
  }
}
