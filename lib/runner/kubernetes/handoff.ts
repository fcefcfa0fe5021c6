/** What a launcher gives a pod in its Secret: its token, and only the values that its run binds. */
import * as z from "zod";
import type { PodPlan } from "../../model/pod-protocol.js";
import { Redactor } from "../logs/redaction.js";
import { agentOnAccount } from "../runs/account-env.js";
import { adapterEnvOf, type BindingSources } from "../runs/run-env.js";

const Values = z.record(z.string(), z.string());

export const Handoff = z.object({
  url: z.string(),
  podId: z.uuid(),
  token: z.string(),
  lockDirectory: z.string(),
  env: Values,
  secrets: Values,
});
export type Handoff = z.infer<typeof Handoff>;

/** A value that the launcher lacks is left out. The run then fails, as it would on any runner. */
export function boundValuesOf(
  { run, merge }: PodPlan,
  sources: Omit<BindingSources, "dataDirectory">,
): Pick<Handoff, "env" | "secrets"> {
  const env = Object.entries(run ? adapterEnvOf(sources.env, run, new Redactor()) : {});
  const secrets: [string, string][] = [];
  const bindings = [run && agentOnAccount(run).env, merge?.env];
  for (const binding of bindings.flatMap((each) => Object.values(each ?? {}))) {
    if (typeof binding === "string") continue;
    const [values, name, value] =
      "secret" in binding
        ? [secrets, binding.secret, sources.secrets.get(binding.secret)]
        : [env, binding.fromEnv, sources.env[binding.fromEnv]];
    if (typeof value === "string" && value !== sources.runnerToken) values.push([name, value]);
  }
  return { env: Object.fromEntries(env), secrets: Object.fromEntries(secrets) };
}
