import { changeScenarios } from "./changes.js";
import { leaseScenarios } from "./leases.js";
import { stepScenarios } from "./steps.js";
import { lineScenarios } from "./wait-queues.js";

export const scenarios = {
  ...stepScenarios,
  ...lineScenarios,
  ...leaseScenarios,
  ...changeScenarios,
};

export type ScenarioName = keyof typeof scenarios;
