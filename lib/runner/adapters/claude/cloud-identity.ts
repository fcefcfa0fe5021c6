/** The variables that tell Claude Code who it is at Bedrock, Vertex or Foundry. */
import type { Agent } from "../../../model/config.js";
import type { Login } from "../adapter.js";
import { anyOf } from "../errors/patterns.js";

type Variables = Readonly<Record<string, unknown>>;

interface Provider {
  readonly name: string;
  /** The variable that selects the provider. */
  readonly switch: string;
  readonly settings: RegExp;
  /** These are inherited when the switch is on, unless the agent binds one of `withheld`. */
  readonly identity: RegExp;
  /** Never inherited, because they may be the credentials that administer Wakelock. */
  readonly withheld: readonly string[];
  /** What else decides who is billed: an API key, or the project that is charged. */
  readonly billing: RegExp;
}

const providers: readonly Provider[] = [
  {
    name: "Bedrock",
    switch: "CLAUDE_CODE_USE_BEDROCK",
    settings:
      /^(CLAUDE_CODE_SKIP_BEDROCK_AUTH|AWS_(DEFAULT_REGION|CA_BUNDLE|EC2_METADATA_DISABLED))$/,
    identity:
      /^AWS_(PROFILE|(CONFIG|SHARED_CREDENTIALS|WEB_IDENTITY_TOKEN)_FILE|ROLE_(ARN|SESSION_NAME)|CONTAINER_\w+)$/,
    withheld: ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
    billing: /^(AWS_BEARER_TOKEN_BEDROCK|ANTHROPIC_AWS_(API_KEY|WORKSPACE_ID))$/,
  },
  {
    name: "Vertex",
    switch: "CLAUDE_CODE_USE_VERTEX",
    settings:
      /^(CLAUDE_CODE_SKIP_VERTEX_AUTH|VERTEX_REGION_\w+|GCLOUD_PROJECT|GOOGLE_CLOUD_(QUOTA_)?PROJECT)$/,
    identity: /^(GOOGLE_APPLICATION_CREDENTIALS|CLOUDSDK_CONFIG)$/,
    withheld: [],
    billing: /^(GCLOUD_PROJECT|GOOGLE_CLOUD_(QUOTA_)?PROJECT)$/,
  },
  {
    name: "Foundry",
    switch: "CLAUDE_CODE_USE_FOUNDRY",
    settings: /^(CLAUDE_CODE_SKIP_FOUNDRY_AUTH|AZURE_(TENANT_ID|AUTHORITY_HOST))$/,
    identity:
      /^AZURE_(CLIENT_(ID|SECRET|CERTIFICATE_(PATH|PASSWORD))|FEDERATED_TOKEN_FILE|CONFIG_DIR)$/,
    withheld: [],
    billing: /^ANTHROPIC_FOUNDRY_(API_KEY|AUTH_TOKEN)$/,
  },
];

export const cloudLogins: readonly Login[] = providers.map(({ identity, withheld, billing }) => ({
  credentials: anyOf(identity, billing, ...withheld.map((name) => new RegExp(`^${name}$`))),
}));

/** With one of these, Claude Code needs no identity. */
const apiKeys =
  /^(AWS_BEARER_TOKEN_BEDROCK|ANTHROPIC_FOUNDRY_(API_KEY|AUTH_TOKEN)|CLAUDE_CODE_SKIP_\w+_AUTH)$/;

/** What the agent inherits from `source`, the runner's variables, for the provider that it uses. */
export function cloudVariablesOf(agent: Agent, source: Variables): RegExp[] {
  return providersOf(agent, source).flatMap((provider) =>
    hasOwnKeys(agent, provider) ? [provider.settings] : [provider.settings, provider.identity],
  );
}

/** Names the credentials in `source` that the provider would use, and the agent does not get. */
export function describeWithheldKeys(
  agent: Agent,
  source: Variables,
): { message: string; fix: string }[] {
  const withheld = providersOf(agent, source)
    .filter((provider) => !hasOwnKeys(agent, provider))
    .flatMap(({ withheld }) => withheld.filter((name) => source[name]));
  if (withheld.length === 0) return [];
  const bindings = withheld.map((each) => `${each}: { fromEnv: ${each} }`).join(", ");
  const message = `It does not inherit ${withheld.join(", ")}, which may administer Wakelock.`;
  const fix = `Use AWS_PROFILE or a role or, if these are for Bedrock, add env: { ${bindings} }.`;
  return [{ message, fix }];
}

export function describeIdentityGaps(agent: Agent, env: Variables, hasUserHome: boolean): string[] {
  return providersOf(agent, env).flatMap(({ name, identity, withheld }) => {
    const names = Object.keys(env).filter(
      (each) => identity.test(each) || withheld.includes(each) || apiKeys.test(each),
    );
    // A profile alone is no identity without the user's home, whose files define it.
    if (names.some((each) => hasUserHome || each !== "AWS_PROFILE")) return [];
    const gaps = [
      !hasUserHome && "A login or profile in your home is out of this run's reach.",
      withheld.length > 0 && `A run never inherits ${withheld.join(", ")}.`,
    ].filter(Boolean);
    const fix = "If the login fails, bind its credentials in the agent's env.";
    return gaps.length > 0
      ? [`No variable gives an identity for ${name}. ${gaps.join(" ")} ${fix}`]
      : [];
  });
}

function providersOf(agent: Agent, source: Variables): Provider[] {
  return providers.filter((provider) => {
    const value = agent.env[provider.switch] ?? source[provider.switch] ?? "";
    return typeof value !== "string" || !/^(0|false|no|off|)$/i.test(value);
  });
}

/** An inherited `AWS_PROFILE` would take priority over access keys that the agent binds. */
function hasOwnKeys({ env }: Agent, { withheld }: Provider): boolean {
  return withheld.some((name) => name in env);
}
