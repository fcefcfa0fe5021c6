/** Renders what people and agents write. It builds elements from tokens, and never parses HTML. */
import MarkdownIt, { type Token } from "markdown-it/browser";
import { type ComponentChildren, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { sanitise } from "../../model/sanitise.js";
import { plainText } from "../terminal-text.js";

const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
// `notes.md` and `setup.py` are files here, and not hosts.
parser.linkify.set({ fuzzyLink: false });
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);

const containers = new Set("p blockquote ul ol li em strong s thead tbody tr th td".split(" "));

export function Markdown({ text }: { readonly text: string }): VNode {
  const nodes = useMemo(() => renderTokens(parser.parse(plainText(text), {})), [text]);
  return <div class="markdown">{nodes}</div>;
}

/** The tokens are a flat list, in which an opening and a closing token enclose their children. */
function renderTokens(tokens: readonly Token[]): ComponentChildren[] {
  const enclosing: { opening: Token; siblings: ComponentChildren[] }[] = [];
  let nodes: ComponentChildren[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      enclosing.push({ opening: token, siblings: nodes });
      nodes = [];
      continue;
    }
    const parent = token.nesting === -1 ? enclosing.pop() : undefined;
    const node = parent ? renderContainer(parent.opening, nodes) : renderLeaf(token);
    nodes = parent?.siblings ?? nodes;
    nodes.push(node);
  }
  return nodes;
}

function renderContainer(token: Token, children: ComponentChildren[]): ComponentChildren {
  const { type, tag, hidden } = token;
  if (type === "link_open") return renderLink(token.attrGet("href"), children);
  // The text is inside a card, whose own heading is of level 2.
  if (type === "heading_open") return <h3>{children}</h3>;
  if (type === "table_open") {
    return (
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      <div class="table" tabIndex={0}>
        <table>{children}</table>
      </div>
    );
  }
  if (hidden || !containers.has(tag)) return children;
  return h(tag, { start: token.attrGet("start") ?? undefined }, children);
}

function renderLeaf(token: Token): ComponentChildren {
  // An entity such as `&#x202E;` has become a control character only now.
  const content = sanitise(token.content);
  switch (token.type) {
    case "inline":
      return renderTokens(token.children ?? []);
    case "code_inline":
      return <code>{content}</code>;
    case "fence":
    case "code_block":
      return <pre class="output">{content}</pre>;
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    case "image":
      // Loading it would tell its host that the text was read, and whatever its URL carries.
      return renderLink(token.attrGet("src"), content ? `Image: ${content}` : "Image");
    default:
      return content;
  }
}

function renderLink(url: string | number | null, children: ComponentChildren): ComponentChildren {
  if (!url) return children;
  return (
    <a href={String(url)} title={String(url)} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** The words of a text without its marks, for a place that has only one line. */
export function withoutMarkup(text: string): string {
  const wordsOf = ({ children, content, type }: Token): string =>
    children?.map(wordsOf).join("") ?? (type.endsWith("break") ? " " : content);
  return parser.parse(text, {}).map(wordsOf).filter(Boolean).join(" ");
}
