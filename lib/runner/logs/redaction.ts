/** Replaces secrets by value, with the same result however the text is cut into chunks. */

const marker = "[redacted]";

/** Names a run's variables that hold secrets, so that `wakelock` can redact what the run posts. */
export const secretNamesVariable = "WAKELOCK_SECRET_NAMES";

/** Redacting anything shorter would garble ordinary output, and protect nothing. */
export const shortestSecret = 4;
/** A shorter line of a secret is not redacted by itself, since lines such as `}` are common. */
const shortestLine = 8;

export interface RedactedStream {
  /** Returns the text that is safe to emit. Text that may be the start of a secret is held back. */
  push(text: string): string;
  /** Returns the text that was held back. */
  end(): string;
}

export class Redactor {
  private forms: string[] = [];

  add(secret: string): void {
    const trimmed = secret.trim();
    if (trimmed.length < shortestSecret) return;
    // Lines are matched singly too, since programs indent them or change their endings.
    const lines = trimmed.split(/\s*\n\s*/).filter((line) => line.length >= shortestLine);
    const bytes = Buffer.from(secret);
    const encoded = [
      JSON.stringify(trimmed).slice(1, -1),
      encodeURIComponent(bytes.toString().trim()),
      bytes.toString("base64").replace(/=+$/, ""),
    ];
    this.forms = [...new Set([...this.forms, trimmed, ...lines, ...encoded])];
  }

  redact(text: string): string {
    const stream = this.stream();
    return stream.push(text) + stream.end();
  }

  /** `leastLength` leaves shorter secrets to a later pass. */
  stream(leastLength = 0): RedactedStream {
    let held = "";
    /** How many characters of `held` a marker has replaced already. */
    let covered = 0;
    const advance = (text: string, isEnd: boolean): string => {
      const forms = this.forms.filter((form) => form.length >= leastLength);
      const all = held + text;
      const cut = isEnd
        ? all.length
        : Math.min(all.length, ...forms.map((form) => openStart(all, form)));
      let safe = "";
      let position = covered;
      for (const [start, end] of matches(all, forms)) {
        if (start >= cut) break;
        if (start >= position) safe += all.slice(position, start) + marker;
        position = Math.max(position, end);
      }
      held = all.slice(cut);
      covered = Math.max(0, position - cut);
      return safe + all.slice(position, cut);
    };
    return { push: (text) => advance(text, false), end: () => advance("", true) };
  }
}

/** Every occurrence in order, overlapping ones included, so that no part of either shows. */
function matches(text: string, forms: string[]): [start: number, end: number][] {
  const found: [number, number][] = [];
  for (const form of forms) {
    for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + 1)) {
      found.push([at, at + form.length]);
    }
  }
  return found.sort(([a], [b]) => a - b);
}

/** Where `text` ends in an unfinished `form`, or else its length. */
function openStart(text: string, form: string): number {
  const first = form.charAt(0);
  let at = text.indexOf(first, Math.max(0, text.length - form.length + 1));
  while (at >= 0 && !form.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
  return at < 0 ? text.length : at;
}
