import fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { type Column, table, wrap } from "../../lib/cli/layout.js";
import { bold, red, render } from "../../lib/cli/text.js";

const columns: Column<string[]>[] = [
  { header: "ID", cell: ([id]) => bold(id) },
  { header: "UNUSED", cell: () => null },
  { header: "TITLE", cell: ([, title]) => title, shrinkTo: 5 },
];

test("a table aligns wide characters, cuts to the width and leaves out empty columns", () => {
  const rows = [
    ["日本", "A title that is too long"],
    ["A-1", "Two\nlines"],
  ];
  expect(render(table(rows, columns, { width: 18 })).split("\n")).toEqual([
    "ID    TITLE",
    "日本  A title tha…",
    "A-1   Two lines",
  ]);
});

test("no title makes a row wider than the terminal, or makes another row", () => {
  const titles = fc.array(fc.string({ unit: "grapheme", size: "medium" }), { minLength: 1 });
  fc.assert(
    fc.property(titles, fc.integer({ min: 10, max: 40 }), (all, width) => {
      const rows = all.map((title) => ["A-1", title]);
      const lines = render(table(rows, columns, { width })).split("\n");
      expect(lines).toHaveLength(rows.length + 1);
      expect(Math.max(...lines.map((line) => stringWidth(line)))).toBeLessThanOrEqual(width);
    }),
  );
});

test("a path is cut from its start", () => {
  const paths = table(["/home/me/src/app"], [{ cell: red, shrinkTo: 5, keepsEnd: true }], {
    width: 9,
  });
  expect(render(paths)).toBe("…/src/app");
});

test("a paragraph wraps under its lead and keeps its own indents and long words", () => {
  const text = ["one two ", bold("three"), "\n\n  code\nhttps://example.com/a/long/link"];
  expect(render(wrap(text, "- ", 10)).split("\n")).toEqual([
    "- one two",
    "  three",
    "",
    "    code",
    "  https://example.com/a/long/link",
  ]);
});

test("only a style gives an escape code, never the text inside it", () => {
  expect(render(red("a\x1b[2J"), true)).toBe("\x1b[31ma␛[2J\x1b[0m");
});
