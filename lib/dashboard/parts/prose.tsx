/** Wakelock's own messages: notices, errors and explanations. They quote paths, so are not Markdown. */
import type { ComponentChildren, VNode } from "preact";
import { shortId } from "../../model/phrases.js";
import { type Control, controlFor } from "../commands.js";
import { href, isCurrentPage } from "../route.js";
import { plainText } from "../terminal-text.js";

/** A code span with the verb before it, or a run's id. */
const marked = /((?:\brun )?(?<!`)`[^`\n]+`(?!`)|(?<=\b[Rr]un )[0-9a-f]{8}-[0-9a-f-]{27})/;

/** Keeps line breaks, and shows a command as the button that does the same here. */
export function Prose({ text }: { readonly text: string }): VNode {
  const [prose = "", ...quoted] = plainText(text).split(/\n\n(?= {4})/);
  const parts = prose.split(marked).map((part, index) => (index % 2 ? renderMarked(part) : part));
  return (
    <div class="prose">
      {parts}
      {quoted.length > 0 && <pre class="output">{quoted.join("\n\n").replace(/^ {4}/gm, "")}</pre>}
    </div>
  );
}

function renderMarked(part: string): ComponentChildren {
  const [verb, code] = part.split("`");
  if (code === undefined) return <a href={href.run(part)}>{shortId(part)}</a>;
  const control = controlFor(code);
  return (
    <>
      {verb && (control ? "use " : verb)}
      {control ? <ControlName {...control} /> : <code>{code}</code>}
    </>
  );
}

function ControlName({ label, href }: Control): VNode {
  return href && !isCurrentPage(href) ? <a href={href}>{label}</a> : <strong>{label}</strong>;
}
