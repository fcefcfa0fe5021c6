/** Parses a config's text, and maps each key to its line number. */
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
  type YAMLError,
} from "yaml";
import { messageOf } from "../../model/fields.js";

/** A number, boolean or null with its spelling, for keys that want `1.10` or `~` as text. */
export class Literal {
  constructor(
    readonly value: unknown,
    readonly source: string,
  ) {}
}

export interface LineProblem {
  readonly line: number | undefined;
  readonly message: string;
}

export interface ConfigDocument {
  /** Maps, arrays, strings and `Literal`s. */
  readonly data: unknown;
  readonly problems: readonly LineProblem[];
  /** The line of the key at `path`, or else of its nearest ancestor. */
  lineOf(path: readonly string[]): number;
}

/** What word processors, chat tools and web pages leave in pasted text. */
const pastedCharacters: readonly [RegExp, string][] = [
  [/^[“”‘’„].*[“”‘’]$/, "has curly quotes, which YAML does not take as quotes. Use straight ones."],
  [/^\s|\s$|[\u200b\u2060\ufeff]/, "has a no-break or invisible space. Type it again."],
];

const unquotedTemplate = "A value that starts with {{ must be in quotes.";

const tabMistake = [/\t/, "YAML does not allow a tab as indentation. Use spaces."] as const;

const syntaxMistakes: readonly [RegExp, string][] = [
  [/^(<{7}|={7}|>{7})/, "This is a merge conflict. Resolve it."],
  [/^```/, "This is a Markdown fence. Remove it, and the one at the end."],
  [/(^|\s)\/[/*]/, "A comment starts with #, not with a slash."],
  [/\u00a0/, "This line has a no-break space. Use plain spaces."],
  [/: +\{\{/, unquotedTemplate],
  [/: +(@|\*\S* +[^\s#])/, "A value that starts with @ or * must be in quotes."],
];

export const parseOptions = { merge: true, prettyErrors: false, uniqueKeys: false };

/** JSON is parsed as YAML too, so that its problems also have line numbers. */
export function readDocument(text: string): ConfigDocument {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { ...parseOptions, lineCounter });
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;
  const lineOf = (path: readonly string[]): number => lineAt(offsetOf(document, path));
  // Only the first syntax error is reported, because it usually causes the rest.
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    const problem = explain(error, text.split("\n"), lineAt(error.pos[0]));
    return { data: undefined, problems: [problem], lineOf };
  }
  const problems = inspect(document, lineAt);
  if (problems.length > 0) return { data: undefined, problems, lineOf };
  try {
    return { data: document.toJS({ mapAsMap: true }), problems, lineOf };
  } catch (cause) {
    return { data: undefined, problems: [{ line: undefined, message: messageOf(cause) }], lineOf };
  }
}

function explain({ code, message }: YAMLError, lines: string[], line: number): LineProblem {
  if (code === "MULTIPLE_DOCS") return { line, message: "A second document starts here." };
  const mistakes = code === "TAB_AS_INDENT" ? [tabMistake] : syntaxMistakes;
  // The parser often reports an error one line after its cause.
  for (const suspect of [line, line - 1]) {
    const found = mistakes.find(([pattern]) => pattern.test(lines[suspect - 1] ?? ""));
    if (found) return { line: suspect, message: found[1] };
  }
  const advice = "Check the indentation, quotes and brackets here and on the line before.";
  return { line, message: `${message}. ${advice}` };
}

/** Finds mistakes that are valid YAML, and wraps each non-string scalar in a `Literal`. */
function inspect(document: Document, lineAt: (offset?: number) => number): LineProblem[] {
  const problems: LineProblem[] = [];
  visit(document, {
    Map(_, map) {
      const firstLines = new Map<unknown, number>();
      for (const { key } of map.items) {
        const line = lineAt(isNode(key) ? key.range?.[0] : map.range?.[0]);
        if (!isScalar(key)) {
          problems.push({ line, message: unquotedTemplate });
          continue;
        }
        const first = firstLines.get(key.value);
        if (first === undefined) firstLines.set(key.value, line);
        else problems.push({ line, message: `"${key.source}" is already set on line ${first}.` });
      }
    },
    Alias(_, alias) {
      if (alias.resolve(document) !== undefined) return;
      const message = `No &${alias.source} comes before this. Quote a value that starts with *.`;
      problems.push({ line: lineAt(alias.range?.[0]), message });
    },
    Scalar(role, scalar) {
      const { value, source = "", type, range } = scalar;
      if (typeof value === "symbol") return;
      if (typeof value !== "string") {
        scalar.value = role === "key" ? source : new Literal(value, source);
      } else if (type === "PLAIN") {
        const [, advice] = pastedCharacters.find(([pattern]) => pattern.test(value)) ?? [];
        if (advice) problems.push({ line: lineAt(range?.[0]), message: `${source} ${advice}` });
      }
    },
  });
  return problems;
}

function offsetOf(document: Document, path: readonly string[]): number | undefined {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0];
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && key.value === step)
      : undefined;
    const marker = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(marker)) break;
    offset = marker.range?.[0];
    node = pair ? pair.value : marker;
  }
  return offset;
}
