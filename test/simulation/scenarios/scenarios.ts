import { changeScenarios } from "./changes.js";
import { leaseScenarios } from "./leases.js";
import { lineScenarios } from "./lines.js";
import { stepScenarios } from "./steps.js";

export const scenarios = {
  ...stepScenarios,
  ...lineScenarios,
  ...leaseScenarios,
  ...changeScenarios,
};

export type ScenarioName = keyof typeof scenarios;
