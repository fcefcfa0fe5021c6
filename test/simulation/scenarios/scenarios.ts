import { changeScenarios } from "./changes.js";
import { leaseScenarios } from "./leases.js";
import { mergeScenarios } from "./merges.js";
import { stepScenarios } from "./steps.js";
import { waitQueueScenarios } from "./wait-queues.js";

export const scenarios = {
  ...stepScenarios,
  ...waitQueueScenarios,
  ...leaseScenarios,
  ...changeScenarios,
  ...mergeScenarios,
};

export type ScenarioName = keyof typeof scenarios;
