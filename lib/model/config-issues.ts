import type * as z from "zod";
import { lookUp } from "./fields.js";
import { nearestName } from "./nearest.js";

const typeNames: Readonly<Record<string, string>> = {
  boolean: "true or false",
  string: "text",
  number: "a number, without a unit or separators",
  int: "a whole number",
  array: "a list, such as [a, b]",
  object: "a map of keys and values",
  record: "a map from names to their settings",
};

/** Words the errors for which the config's schema has no message of its own. */
export function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  const choices = issue.code === "invalid_value" ? issue.values.map(String) : [];
  const oneOf = choices.length > 0 ? ` It is one of ${choices.join(", ")}.` : "";
  if (issue.input === undefined) return `is required.${oneOf}`;
  if (issue.input === null) return `has no value. Give it one, or remove the line.${oneOf}`;
  const given = JSON.stringify(issue.input).slice(0, 60);
  switch (issue.code) {
    case "invalid_type":
      return `must be ${lookUp(typeNames, issue.expected) ?? issue.expected}, not ${given}.`;
    case "invalid_value": {
      const nearest = nearestName(String(issue.input), choices);
      return `cannot be ${given}.${nearest ? ` Did you mean "${nearest}"?` : ""}${oneOf}`;
    }
    case "invalid_union":
      return "must be the path of a file, or { text: ... }.";
    case "too_small":
      return issue.origin === "array" ? "must not be empty." : `must be at least ${issue.minimum}.`;
    case "too_big":
      return `must be at most ${issue.maximum}${issue.origin === "string" ? " characters" : ""}.`;
    default:
      return undefined;
  }
}
