import { findMentions } from "../model/markdown.js";

/** A pasted log can hold thousands of names. */
const maxUnknownNames = 10;

function namesIn(text: string): string[] {
  return findMentions(text).map(([mention]) => mention.slice(1));
}

/** The agents that a text names as `@agent`, in any letter case, outside code. Each once. */
export function mentionsIn(text: string, agents: readonly string[]): string[] {
  const byLowerCase = new Map(agents.map((agent) => [agent.toLowerCase(), agent]));
  return [...new Set(namesIn(text).flatMap((name) => byLowerCase.get(name.toLowerCase()) ?? []))];
}

/** The first few `@name`s of a text that are no agent's. */
export function unknownMentionsIn(text: string, agents: readonly string[]): string[] {
  const known = new Set(agents.map((agent) => agent.toLowerCase()));
  const unknown = namesIn(text).filter((name) => !known.has(name.toLowerCase()));
  return [...new Set(unknown)].slice(0, maxUnknownNames).map((name) => name.slice(0, 64));
}
