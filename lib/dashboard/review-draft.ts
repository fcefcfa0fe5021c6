/** A verdict's text before it is sent: general words, and notes on lines of the diff. */
import * as z from "zod";
import { shortId } from "../model/phrases.js";

const LineNote = z.object({
  /** The commit whose diff has the line. */
  head: z.string(),
  path: z.string(),
  /** In the file as it was if the line `isRemoved`, and else as it is at `head`. */
  number: z.number(),
  isRemoved: z.boolean(),
  code: z.string(),
  text: z.string(),
});
export type LineNote = z.infer<typeof LineNote>;

export const ReviewDraft = z.object({
  text: z.string().default(""),
  notes: z.array(LineNote).default([]),
});
export type ReviewDraft = z.infer<typeof ReviewDraft>;

const quotedCharacters = 200;

/** Names the line that a note is on. */
export function anchorOf({ head, path, number, isRemoved }: Omit<LineNote, "text">): string {
  return JSON.stringify([head, path, number, isRemoved]);
}

export function writtenNotes({ notes }: ReviewDraft): LineNote[] {
  return notes.filter(({ text }) => text.trim() !== "");
}

/** The verdict's body, in Markdown. Each note quotes its line, for the agent that is to act on it. */
export function bodyOf(draft: ReviewDraft, head: string): string {
  const notes = writtenNotes(draft).map((note) => {
    const place = [note.isRemoved && "removed", note.head !== head && `at ${shortId(note.head)}`];
    const remark = place.filter(Boolean).join(", ");
    const location = `${note.path}:${note.number}`;
    const tick = backticksAround(location, 1);
    const code = note.code.slice(0, quotedCharacters).replaceAll("\r", "");
    const fence = backticksAround(code, 3);
    const title = `${tick}${location}${tick}${remark && ` (${remark})`}`;
    return [title, fence, code, fence, note.text.trim()].join("\n");
  });
  return [draft.text.trim(), ...notes].filter(Boolean).join("\n\n");
}

/** A run of backticks that nothing in `text` can close. */
function backticksAround(text: string, least: number): string {
  const lengths = (text.match(/`+/g) ?? []).map(({ length }) => length + 1);
  return "`".repeat(Math.max(least, ...lengths));
}
