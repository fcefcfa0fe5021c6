import { Redactor, secretNamesVariable } from "../runner/logs/redaction.js";

/** The fields of a request that hold an agent's own words. */
const freeText = new Set(["title", "description", "body"]);

/** Inside a run, takes its secrets out of a request's JSON, as the runner does for its log. */
export function withoutOwnSecrets(json: string): string {
  const names = process.env[secretNamesVariable]?.split(" ") ?? [];
  if (names.length === 0) return json;

  const redactor = new Redactor();
  for (const name of names) redactor.add(process.env[name] ?? "");
  return JSON.stringify(JSON.parse(json), (field, value: unknown) =>
    freeText.has(field) && typeof value === "string" ? redactor.redact(value) : value,
  );
}
