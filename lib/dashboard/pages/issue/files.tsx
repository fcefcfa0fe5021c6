/** The diff, by file. Lines are put in the page only as the reader nears them. */
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ChangeDetailView } from "../../../model/change.js";
import { count } from "../../../model/phrases.js";
import { oneLine, revealControls } from "../../../model/sanitise.js";
import type { FileDiff } from "../../diff.js";
import { TextField } from "../../parts/fields.js";
import { Card, Empty } from "../../parts/layout.js";
import { Omitted, Rows } from "../../parts/lists.js";
import { Badge } from "../../parts/words.js";
import { Lines, type NoteTarget, useNoteTarget } from "./lines.js";

/** A diff up to this long is in the page whole, so that the browser can search it. */
const eagerLines = 2_000;
/** A longer file is probably generated, and starts folded. */
const longFileLines = 1_500;
const blockLines = 200;
/** As in the stylesheet. It sizes a block that is not in the page yet. */
const lineHeightPx = 20;

interface Props {
  readonly issueId: string;
  readonly change: ChangeDetailView;
  readonly files: FileDiff[];
  readonly missing: string | undefined;
  readonly takesNotes: boolean;
}

export function Files({ issueId, change, files, missing, takesNotes }: Props): VNode {
  const [filter, setFilter] = useState("");
  const [areFolded, setFolded] = useState(false);
  const notes = useNoteTarget(issueId, change.head, takesNotes);
  const isWanted = (path: string): boolean =>
    path.toLowerCase().includes(filter.trim().toLowerCase());

  // The page renders again at each poll and each key typed into a note. The diff must not.
  const list = useMemo(() => {
    const isEager = files.reduce((sum, { lines }) => sum + lines.length, 0) <= eagerLines;
    const flagged = new Set(change.files.flatMap((file) => (file.isTestOrBuild ? file.path : [])));
    return files.flatMap((file, index) =>
      isWanted(file.path) ? (
        <File
          key={`${index} ${areFolded}`}
          {...{ file, notes, isEager }}
          startsOpen={!areFolded && (file.lines.length <= longFileLines || files.length === 1)}
          isTestOrBuild={flagged.has(file.path) || flagged.has(file.oldPath)}
        />
      ) : (
        []
      ),
    );
  }, [files, filter, areFolded, notes]);

  const tools = files.length > 1 && (
    <div class="actions">
      <TextField label="Filter by path" value={filter} onChange={setFilter} />
      <button type="button" onClick={() => setFolded(!areFolded)}>
        {areFolded ? "Unfold all" : "Fold all"}
      </button>
    </div>
  );
  const shown = list.length < files.length ? `${list.length} of ` : "";
  return (
    <section aria-label="Diff">
      <div class="heading diff-heading">
        <div>
          <h2>
            {shown}
            {count(files.length, "file")} in the diff
          </h2>
          {takesNotes && files.length > 0 && <small>To note a line, press its number.</small>}
        </div>
        {tools}
      </div>
      {list}
      {(missing || change.diffIsCut) && <Undiffed {...{ change, files, missing }} />}
      {change.filesChanged === 0 && <Empty>No file has been changed in a commit.</Empty>}
    </section>
  );
}

/** The changed files that the stored diff does not reach. */
function Undiffed({ change, files, missing }: Pick<Props, "change" | "files" | "missing">): VNode {
  const diffed = new Set(files.flatMap(({ path, oldPath }) => [path, oldPath]));
  const rest = change.files.filter(({ path }) => !diffed.has(path));
  return (
    <Card title="Not in the diff">
      <p class="entry">
        {oneLine(
          missing ?? `The diff is cut at 1 MiB. The rest is on the branch ${change.branch}.`,
        )}
      </p>
      <Rows name="files" items={rest}>
        {({ path, insertions, deletions, isTestOrBuild }) => (
          <li key={path} class="entry">
            <div class="details">
              <span class="path">{oneLine(path)}</span>
              {isTestOrBuild && <Badge word="test_or_build" />}
              <Counts insertions={insertions ?? 0} deletions={deletions ?? 0} />
            </div>
          </li>
        )}
      </Rows>
      {change.files.length < change.filesChanged && (
        <Omitted>
          The names of only {change.files.length} of {count(change.filesChanged, "file")} are kept.
        </Omitted>
      )}
    </Card>
  );
}

interface FileProps {
  readonly file: FileDiff;
  readonly notes: NoteTarget;
  readonly isEager: boolean;
  readonly startsOpen: boolean;
  readonly isTestOrBuild: boolean;
}

function File({ file, notes, isEager, startsOpen, isTestOrBuild }: FileProps): VNode {
  const { path, oldPath, facts, lines } = file;
  const [isOpen, setOpen] = useState(startsOpen);
  const starts = Array.from(
    { length: Math.ceil(lines.length / blockLines) },
    (_, at) => at * blockLines,
  );
  return (
    <details class="file" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Counts {...file} />
        <span class="path">
          {revealControls(oldPath === path ? path : `${oldPath} → ${path}`).replaceAll("\n", "␊")}
        </span>
        {facts.map((fact) => (
          <Badge key={fact} word={fact} />
        ))}
        {isTestOrBuild && <Badge word="test_or_build" />}
        {!isOpen && lines.length > longFileLines && <Badge word="long, so folded" />}
      </summary>
      {isOpen &&
        starts.map((start) => {
          const block = lines.slice(start, start + blockLines);
          return (
            <WhenNear key={start} isEager={isEager} heightPx={block.length * lineHeightPx}>
              <Lines file={file} lines={block} notes={notes} />
            </WhenNear>
          );
        })}
    </details>
  );
}

function Counts({ insertions, deletions }: Pick<FileDiff, "insertions" | "deletions">): VNode {
  return (
    <span class="counts">
      <span class="good">+{insertions}</span> <span class="bad">−{deletions}</span>
    </span>
  );
}

interface WhenNearProps {
  readonly isEager: boolean;
  readonly heightPx: number;
  readonly children: ComponentChildren;
}

function WhenNear({ isEager, heightPx, children }: WhenNearProps): ComponentChildren {
  const [isNear, setNear] = useState(isEager);
  const placeholder = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => entries.some(({ isIntersecting }) => isIntersecting) && setNear(true),
      { rootMargin: "1000px" },
    );
    if (placeholder.current) observer.observe(placeholder.current);
    return () => observer.disconnect();
  }, [isNear]);
  return isNear ? children : <div ref={placeholder} style={{ height: `${heightPx}px` }} />;
}
