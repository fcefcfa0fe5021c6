import { distance } from "fastest-levenshtein";

const listedNames = 12;

function folded(name: string): string {
  return name.toLowerCase().replace(/[-_\s]/g, "");
}

/** The known name that `name` most resembles, if any is close enough to be what was meant. */
export function nearestName(name: string, known: readonly string[]): string | undefined {
  const typed = folded(name);
  const allowed = Math.max(2, Math.floor(typed.length / 3));
  const scored = known.map((candidate) => {
    const other = folded(candidate);
    const overlaps = typed.length > 2 && (other.includes(typed) || typed.includes(other));
    const edits = distance(typed, other);
    return { candidate, edits, close: overlaps || (edits <= allowed && edits < typed.length) };
  });
  return scored.filter(({ close }) => close).sort((a, b) => a.edits - b.edits)[0]?.candidate;
}

/** A sentence that offers the nearest of `known`, or else lists them. */
export function suggestName(name: string, known: readonly string[]): string {
  const nearest = nearestName(name, known);
  if (nearest !== undefined) return `Did you mean "${nearest}"?`;
  if (known.length === 0) return "There are none.";
  const more = known.length > listedNames ? ` and ${known.length - listedNames} more` : "";
  return `Known: ${known.slice(0, listedNames).join(", ")}${more}.`;
}
