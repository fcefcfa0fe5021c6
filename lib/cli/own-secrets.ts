import { Redactor, secretNamesVariable } from "../runner/logs/redaction.js";

/** The fields of a request that hold an agent's own words. */
const freeText = new Set(["title", "description", "body"]);

/** Inside a run, redacts the run's secrets from a request, as the runner does for its log. */
export function withoutOwnSecrets(input: object): object {
  const redactor = new Redactor();
  const names = process.env[secretNamesVariable]?.split(" ") ?? [];
  for (const name of names) redactor.add(process.env[name] ?? "");
  const fields = Object.entries(input).map(([field, value]) =>
    freeText.has(field) && typeof value === "string"
      ? [field, redactor.redact(value)]
      : [field, value],
  );
  return Object.fromEntries(fields);
}
