import { count } from "../../model/phrases.js";
import type { Change } from "../config-diff.js";
import { dim, green, red, type Text, yellow } from "../text.js";

export function describeChange({ kind, path, before, after }: Change): Text {
  if (kind === "removed") return red(`- ${path}`);
  if (kind === "added") return [green(`+ ${path}: `), describeValue(after)];
  return [yellow(`~ ${path}: `), dim(describeValue(before), " → "), describeValue(after)];
}

function describeValue(value: unknown): string {
  if (typeof value !== "string") return JSON.stringify(value);
  return value.includes("\n") ? `(${count(value.trimEnd().split("\n").length, "line")})` : value;
}
