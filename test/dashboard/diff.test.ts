import { expect, test } from "vitest";
import { parseDiff } from "../../lib/dashboard/diff.js";
import { patchOf } from "../browser/patches.js";

const long = Array.from({ length: 20 }, (_, line) => `line ${line}\n`).join("");

function awkwardPatch() {
  return patchOf(
    { "a b/old name.txt": long, "gone.txt": "-- dashes\n", "crlf.txt": "one\r\ntwo" },
    {
      "a b/old name.txt": null,
      'b/né "w".txt': long.replace("line 10", "ten"),
      "gone.txt": null,
      "crlf.txt": "one\r\n++ two\rdiff --git a/x b/x\r@@ -1 +1 @@\n",
      "image.bin": "\0\x01",
      "empty.txt": "",
    },
  ).text;
}

test("git's patch is read with its true names, kinds of change and line numbers", () => {
  const files = parseDiff(awkwardPatch(), false);
  expect(
    files.map(({ oldPath, path, facts, insertions, deletions }) => [
      oldPath,
      path,
      facts,
      insertions,
      deletions,
    ]),
  ).toEqual([
    ["a b/old name.txt", 'b/né "w".txt', ["renamed"], 1, 1],
    ["crlf.txt", "crlf.txt", [], 1, 1],
    ["empty.txt", "empty.txt", ["new"], 0, 0],
    ["gone.txt", "gone.txt", ["deleted"], 0, 1],
    ["image.bin", "image.bin", ["new", "binary"], 0, 0],
  ]);
  expect(files[0]!.lines.filter(({ counterpart }) => counterpart)).toEqual([
    { kind: "removed", text: "line 10", oldNumber: 11, counterpart: "ten" },
    { kind: "added", text: "ten", newNumber: 11, counterpart: "line 10" },
  ]);
});

test("a patch that is cut anywhere gives the lines that came before the cut", () => {
  const patch = awkwardPatch();
  const linesOf = (text: string, isCut: boolean) =>
    parseDiff(text, isCut).flatMap(({ path, lines }) =>
      lines.map(({ text, oldNumber, newNumber }) => [path, text, oldNumber, newNumber]),
    );
  const whole = linesOf(patch, false);
  for (let end = 0; end < patch.length; end++) {
    const start = linesOf(patch.slice(0, end), true);
    expect(start).toEqual(whole.slice(0, start.length));
  }
});

test("a hunk from which a secret of several lines was redacted is still read", () => {
  const { text } = patchOf({}, { "a.pem": "BEGIN\nkey\nEND\n", "b.txt": "next\n" });
  const files = parseDiff(text.replace("BEGIN\n+key\n+END", "[redacted]"), false);
  expect(files.map(({ lines }) => lines.at(-1)!.text)).toEqual(["[redacted]", "next"]);
});
