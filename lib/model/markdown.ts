/** Finds text outside Markdown code. The control plane and the GitHub bridge both use this file. */
// This build is one file, and takes a quarter of the memory of the package's default build.
import MarkdownIt, { type Token } from "markdown-it/browser";

type Dialect = "wakelock" | "github";

/** An `@` after a word is in an address, and a name before a slash is a package's scope. */
const mention = /(?<![\w@./\\-])@[A-Za-z][\w-]*(?![\w/-])/g;

/** The `@name`s in a Wakelock comment. */
export function findMentions(text: string): RegExpExecArray[] {
  return matchOutsideCode(text, mention, "wakelock");
}

/**
 * The matches of a global pattern that are in no code span or fenced block. An indented block
 * counts as prose. The pattern must have no groups, and match no backtick or line break.
 */
export function matchOutsideCode(
  text: string,
  pattern: RegExp,
  dialect: Dialect,
): RegExpExecArray[] {
  const matches = [...text.matchAll(pattern)];
  if (matches.length === 0) return matches;
  // markdown-it gives no offsets for code spans, so each match is tagged with its own offset. The
  // tags are delimited by a private-use character, which is first removed from the text.
  const tagged = text
    .replaceAll("\ue000", "\ue001")
    .replace(pattern, (found, offset: number) => `${found}\ue000${offset}\ue000`);
  // GitHub renders HTML, in which backticks are not code. Wakelock treats HTML as text.
  const code = new MarkdownIt({ html: dialect === "github" })
    .parse(tagged, {})
    .flatMap((block) => block.children ?? block)
    .filter((token) => isCode(token, dialect));
  const tags = code.flatMap(({ content }) => content.split("\ue000").filter((_, at) => at % 2));
  const offsetsInCode = new Set(tags.map(Number));
  return matches.filter(({ index }) => !offsetsInCode.has(index));
}

/** Text for GitHub is joined to other text, so an unclosed fence may not stay a fence there. */
function isCode({ type, map, content }: Token, dialect: Dialect): boolean {
  if (type !== "fence" || map === null) return type === "code_inline";
  // A closed block spans two more lines than its content, whose last line ends with a newline.
  const isClosed = map[1] - map[0] === content.split("\n").length + 1 && content.endsWith("\n");
  return isClosed || dialect === "wakelock";
}
