import { lookUp } from "../../../model/fields.js";
import { misconfigured } from "../../../rules/decisions.js";
import { issueIsFree } from "./issue.js";

/** This also fails a takeover whose agent or environment has left the config while it waited. */
export const issueIsFreeToTake: typeof issueIsFree = {
  ...issueIsFree,
  decide(candidate, facts) {
    const { config, run, environment } = candidate;
    const agent = run.takeover?.agent ?? null;
    if (lookUp(config.agents, agent) && lookUp(config.environments, environment))
      return issueIsFree.decide(candidate, facts);
    const message = `Agent ${agent} or environment ${environment} is no longer in the config.`;
    return misconfigured("agent_not_found", message);
  },
  explain: (_, { run }) => ({
    message: `${run.takeover?.person} is to take it over when its live run has ended.`,
  }),
};
