/** The lines of a diff, and the notes that a reviewer puts on them. */
import { diffWordsWithSpace } from "diff";
import { type ComponentChildren, Fragment, type VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { revealControls } from "../../../model/sanitise.js";
import type { DiffLine, FileDiff } from "../../diff.js";
import { useDraft } from "../../drafts.js";
import { TextField } from "../../parts/fields.js";
import { anchorOf, type LineNote, ReviewDraft } from "../../review-draft.js";

/** A longer line, as in a minified file, is shown in full only on request. */
const longLineCharacters = 2_000;
/** Lines that differ by more words than this are not alike enough to mark the words. */
const maxWordEdits = 12;
const signs = { added: "+", removed: "−", context: " ", hunk: "", remark: "" };

export interface NoteTarget {
  readonly issueId: string;
  readonly head: string;
  /** The lines that have a note. */
  readonly anchors: ReadonlySet<string>;
  /** Undefined if the reader may not add notes. */
  readonly add?: (note: LineNote) => void;
}

/** The result changes when a note is added or removed, and not as its text is typed. */
export function useNoteTarget(issueId: string, head: string, takesNotes: boolean): NoteTarget {
  const { value, update } = useDraft(`review.${issueId}`, ReviewDraft);
  const anchors = value.notes.map(anchorOf);
  const add = (note: LineNote): void => update((old) => ({ ...old, notes: [...old.notes, note] }));
  return useMemo(
    () => ({ issueId, head, anchors: new Set(anchors), add: takesNotes ? add : undefined }),
    [issueId, head, takesNotes, anchors.join()],
  );
}

interface LinesProps {
  readonly file: FileDiff;
  readonly lines: DiffLine[];
  readonly notes: NoteTarget;
}

export function Lines({ file, lines, notes }: LinesProps): VNode {
  const firstNumbered = lines.findIndex((line) => line.newNumber ?? line.oldNumber);
  const rows = lines.map((line, index) => {
    const { kind, text, oldNumber, newNumber } = line;
    const number = newNumber ?? oldNumber;
    const isRemoved = kind === "removed";
    const path = isRemoved ? file.oldPath : file.path;
    const note = { head: notes.head, path, number: number ?? 0, isRemoved, code: text, text: "" };
    const hasNote = notes.anchors.size > 0 && notes.anchors.has(anchorOf(note));
    // The stylesheet shows these, so that a selection of the code does not hold them.
    const numbers = { class: "numbers", "data-old": oldNumber, "data-new": newNumber };
    const onClick = ({ currentTarget }: { currentTarget: HTMLElement }): void => {
      if (!hasNote) notes.add?.(note);
      requestAnimationFrame(() =>
        currentTarget.parentElement?.nextElementSibling?.querySelector("textarea")?.focus(),
      );
    };
    return (
      <Fragment key={index}>
        <div class={`diff-line ${kind}`}>
          {number !== undefined && notes.add ? (
            <button
              type="button"
              {...numbers}
              tabIndex={index === firstNumbered ? 0 : -1}
              aria-label={`Note on ${isRemoved ? "removed " : ""}line ${number}`}
              onClick={onClick}
              onKeyDown={moveByArrow}
            />
          ) : (
            <span {...numbers} />
          )}
          <span class="sign">{signs[kind]}</span>
          <span class="code">
            {text.length > longLineCharacters ? <LongLine text={text} /> : markWords(line)}
          </span>
        </div>
        {hasNote && <NoteEditor issueId={notes.issueId} anchor={anchorOf(note)} />}
      </Fragment>
    );
  });
  return <div>{rows}</div>;
}

/** Tab stops once in each block of lines, and the arrow keys go from line to line. */
function moveByArrow(event: KeyboardEvent): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !(event.target instanceof HTMLElement)) return;
  const buttons = [...(event.target.closest(".file")?.querySelectorAll("button.numbers") ?? [])];
  const next = buttons[buttons.indexOf(event.target) + step];
  if (next instanceof HTMLElement) next.focus();
  event.preventDefault();
}

/** Marks the words that differ from the line's counterpart. */
function markWords({ text, counterpart }: DiffLine): ComponentChildren {
  const parts =
    counterpart !== undefined &&
    counterpart.length <= longLineCharacters &&
    diffWordsWithSpace(counterpart, text, { maxEditLength: maxWordEdits });
  if (!parts) return revealControls(text);
  return parts
    .filter(({ removed }) => !removed)
    .map(({ value, added }, index) =>
      added ? <mark key={index}>{revealControls(value)}</mark> : revealControls(value),
    );
}

function LongLine({ text }: { readonly text: string }): ComponentChildren {
  const [isWhole, setWhole] = useState(false);
  if (isWhole) return revealControls(text);
  return (
    <>
      {revealControls(text.slice(0, longLineCharacters))}{" "}
      <button type="button" onClick={() => setWhole(true)}>
        Show {(text.length - longLineCharacters).toLocaleString("en-US")} more characters
      </button>
    </>
  );
}

export function NoteEditor({
  issueId,
  anchor,
  label,
}: {
  readonly issueId: string;
  readonly anchor: string;
  readonly label?: string;
}): VNode | null {
  const { value, update } = useDraft(`review.${issueId}`, ReviewDraft);
  const note = value.notes.find((each) => anchorOf(each) === anchor);
  if (!note) return null;
  const replace = (change: (old: LineNote) => LineNote[]): void =>
    update((old) => ({
      ...old,
      notes: old.notes.flatMap((each) => (anchorOf(each) === anchor ? change(each) : each)),
    }));
  const remove = (): void => {
    if (note.text.trim() === "" || confirm("Discard this note?")) replace(() => []);
  };
  return (
    <div class="line-note">
      <TextField
        label={label ?? `Your note on line ${note.number}`}
        rows={2}
        hint="It is sent with your verdict."
        value={note.text}
        onChange={(text) => replace((old) => [{ ...old, text }])}
      />
      <button type="button" class="quiet" onClick={remove}>
        Discard
      </button>
    </div>
  );
}
