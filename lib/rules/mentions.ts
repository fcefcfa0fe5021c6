const code = /```[\s\S]*?(?:```|$)|`[^`\n]*`/g;

/** Not after a word, as in an address, and not before a slash, as in a package's scope. */
const mention = /(?<![\w@./\\-])@([A-Za-z][\w-]*)(?![\w/-])/g;

/** The agents that a text names as `@agent`, in any letter case, outside code. Each once. */
export function mentionsIn(text: string, agents: readonly string[]): string[] {
  const byLowerCase = new Map(agents.map((agent) => [agent.toLowerCase(), agent]));
  const found = [...text.replace(code, " ").matchAll(mention)].flatMap(
    ([, name = ""]) => byLowerCase.get(name.toLowerCase()) ?? [],
  );
  return [...new Set(found)];
}
