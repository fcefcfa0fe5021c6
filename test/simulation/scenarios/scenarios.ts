import { changeScenarios } from "./changes.js";
import { leaseScenarios } from "./leases.js";
import { stepScenarios } from "./steps.js";
import { waitQueueScenarios } from "./wait-queues.js";

export const scenarios = {
  ...stepScenarios,
  ...waitQueueScenarios,
  ...leaseScenarios,
  ...changeScenarios,
};

export type ScenarioName = keyof typeof scenarios;
