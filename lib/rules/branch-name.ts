import type { Issue } from "../model/stored/issue.js";

const maxSlugLength = 48;

/**
 * A slug has only lower-case letters, digits and single hyphens, so any ref or path may hold it.
 */
export function slugOf(title: string): string {
  const words = title
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join("-").slice(0, maxSlugLength).replace(/-$/, "") ?? "issue";
}

export function branchName(
  template: string,
  issue: Pick<Issue, "id" | "identifier" | "title" | "project">,
  agent: string,
): string {
  const values = new Map([
    ["issue.identifier", issue.identifier],
    ["issue.id", issue.id],
    ["slug", slugOf(issue.title)],
    ["project", issue.project],
    ["agent", agent],
  ]);
  return template.replace(/\{\{\s*(.*?)\s*\}\}/g, (_, name: string) => values.get(name) ?? "");
}

/** The branch that a template gives to a made-up issue of the project. */
export function exampleBranch(template: string, project: string, agent = "agent"): string {
  const id = "3f9c2a71-d04e-4b6a-9c1e-5a7b8d2e6f40";
  const identifier = `${project.toUpperCase()}-12`;
  return branchName(template, { id, identifier, title: "Fix the login", project }, agent);
}

/** The rules of `git check-ref-format --branch`, for the control plane, which has no git. */
export function isBranchName(name: string): boolean {
  const isBadPart = (part: string): boolean => /^$|^\.|\.lock$/.test(part);
  return !/^-|\.$|\.\.|@\{|[\p{Cc} ~^:?*[\\]/u.test(name) && !name.split("/").some(isBadPart);
}
