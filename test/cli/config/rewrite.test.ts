import fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { rewrite } from "../../../lib/cli/config/rewrite/rewrite.js";
import { withValueAt } from "../../../lib/model/tree.js";

function edit(text: string, changes: Record<string, unknown>) {
  const assignments = Object.entries(changes).map(([key, value]) => ({
    path: key.split("."),
    value,
  }));
  return rewrite(text, assignments).text;
}

const gone = undefined;

// biome-ignore format: one case a line
const cases: [string, string, Record<string, unknown>, string][] = [
  ["a value keeps its comment", "a:   x   # why\nb:  1.10\n", { a: "y" }, "a:   y   # why\nb:  1.10\n"],
  ["quotes are kept", `a: 'x'\nb: "x"\n`, { a: "it's", b: "y" }, `a: 'it''s'\nb: "y"\n`],
  ["text is quoted if it must be", "a: x\nb: {c: x}\n", { a: "{{slug}}", "b.c": "x, y" }, `a: "{{slug}}"\nb: {c: "x, y"}\n`],
  ["text that looks like a number stays text", "a: x\n", { a: "1.10" }, `a: "1.10"\n`],
  ["a key goes before the next one's comment", "a:\n    b: 1\n\n# about c\nc: 2\n", { "a.d.e": 3 }, "a:\n    b: 1\n    d:\n        e: 3\n\n# about c\nc: 2\n"],
  ["a key goes after a section's own comments", "a:\n  b: 1\n  # c: 2\n", { d: 3 }, "a:\n  b: 1\n  # c: 2\nd: 3\n"],
  ["a last line may have no end", "a: 1", { b: 2 }, "a: 1\nb: 2"],
  ["a flow map gains a key", "a: {b: 1} # c\n", { "a.c": { d: 2 } }, "a: {b: 1, c: { d: 2 }} # c\n"],
  ["an empty map gains a key", "a: {}\n", { "a.b": 1 }, "a: { b: 1 }\n"],
  ["an empty section gains a key", "a: # later\n  # b: 0\nc: 1\n", { "a.b": 1 }, "a: # later\n  # b: 0\n  b: 1\nc: 1\n"],
  ["an empty section in brackets gains a key", "a: { b:, c }\n", { "a.b.x": 1, "a.c.x": 2 }, "a: { b: { x: 1 }, c: { x: 2 } }\n"],
  ["a flow map loses keys", "a: { b: 1, c: 2, d: 3 }\n", { "a.b": gone, "a.d": gone }, "a: { c: 2 }\n"],
  ["a removed key leaves its neighbours' comments", "# top\na:\n  b: 1 # b\n# next\nc: 2\n", { a: gone }, "# top\n# next\nc: 2\n"],
  ["a section that loses its last key stays", "a: # on\n  b: 1\nc: 2\n", { "a.b": gone }, "a: {} # on\nc: 2\n"],
  ["several lines become a block", "a: x # why\nb: 1\n", { a: "x\ny" }, "a: |- # why\n  x\n  y\nb: 1\n"],
  ["a block keeps its indentation", "a: | # why\n      x\n\nb: 1\n", { a: "y\nz\n" }, "a: | # why\n      y\n      z\n\nb: 1\n"],
  ["a block keeps the blank lines that it asks for", "a: |+\n  x\n\n", { b: 1 }, "a: |+\n  x\n\nb: 1\n"],
  ["a block becomes one line", "a: >- # why\n  x\n  y\nb: 1\n", { a: "z" }, "a: z # why\nb: 1\n"],
  ["a block swallows no comment", "a: x\n   # more\nb: 1\n", { a: "x\ny" }, `a: "x\\ny"\n   # more\nb: 1\n`],
  ["a list's items keep their comments", "a:\n  # first\n  - x # 1\n  - y\n", { a: ["x", "z"] }, "a:\n  # first\n  - x # 1\n  - z\n"],
  ["each line keeps its end", "a: 1\r\nb: 2\nc: 3\r\n", { a: 4, d: 5 }, "a: 4\r\nb: 2\nc: 3\r\nd: 5\r\n"],
  ["an alias is extended", "a: &p\n  x: 1\nb: *p # same\n", { "b.y": 2 }, "a: &p\n  x: 1\nb: # same\n  <<: *p\n  y: 2\n"],
  ["an alias of a value is replaced", "a: &p x\nb: *p\n", { b: "y" }, "a: &p x\nb: y\n"],
  ["an anchor moves to its first alias", "a: &p\n  x: 1.10 # c\nb: *p\nc: *p\n", { "a.x": 2 }, "a:\n  x: 2 # c\nb: &p\n  x: 1.10\nc: *p\n"],
  ["an anchor in a removed section moves", "a: { x: &p [1] }\nb: *p\n", { a: gone }, "b: &p [1]\n"],
  ["an anchor with no alias stays", "a: &p { x: 1 }\n", { "a.x": 2 }, "a: &p { x: 2 }\n"],
  ["an inherited section is repeated", "a: &p { s: { x: 007, y: 1 } }\nb:\n  <<: *p\n", { "b.s.y": 2 }, "a: &p { s: { x: 007, y: 1 } }\nb:\n  <<: *p\n  s:\n    x: 007\n    y: 2\n"],
  ["an inherited key is removed", "a: &p { x: 1, y: 2 }\nb:\n  <<: *p\n", { "b.x": gone }, "a: &p { x: 1, y: 2 }\nb:\n  y: 2\n"],
  ["JSON stays JSON", `{\n\t"a": 1,\n\t"b": 2\n}\n`, { b: gone, c: { d: ["x"] } }, `{\n\t"a": 1,\n\t"c": { "d": ["x"] }\n}\n`],
  ["JSON loses its last comma", `{\n  "a": 1,\n  "b": 2\n}`, { b: gone }, `{\n  "a": 1\n}`],
  ["a flow map of several lines keeps its comments", "a: {\n  b: 1 # one\n  }\n", { "a.c": 2 }, "a: {\n  b: 1, # one\n  c: 2\n  }\n"],
];

test.each(cases)("%s", (_, before, changes, after) => {
  expect(edit(before, changes)).toBe(after);
});

test("a layout that it cannot change is refused, and not damaged", () => {
  expect(() => edit("a:\n  ? b\n  : 1\n", { "a.d": 3 })).toThrow(/Cannot change a.d .* by hand/);
});

test("any change to any layout gives the wanted data, and leaves other sections' lines alone", () => {
  const key = fc.constantFrom("a", "b", "c");
  const awkward = [
    "",
    " ",
    "\n",
    "#",
    ": ",
    ",",
    "'",
    '"',
    "{",
    "*",
    "- ",
    "x",
    "1",
    "é",
    "\t",
    "\u00a0",
  ];
  const text = fc
    .array(fc.constantFrom(...awkward), { maxLength: 5 })
    .map((parts) => parts.join(""));
  const leaf = fc.oneof(text, fc.nat(), fc.boolean(), fc.array(text, { maxLength: 2 }));
  const section = (child) => fc.dictionary(key, child, { noNullPrototype: true });
  const small = section(fc.oneof(leaf, section(leaf)));
  const layout = fc.record({
    indent: fc.constantFrom(2, 4),
    indentSeq: fc.boolean(),
    lineWidth: fc.constantFrom(0, 30, 80),
    collectionStyle: fc.constantFrom("any", "flow"),
  });
  const change = fc.record({
    path: fc.array(key, { minLength: 1, maxLength: 4 }),
    value: fc.oneof(fc.constant(gone), leaf, small),
  });
  const check = (shared, other, options, { path, value }, isJson, newline) => {
    // The library writes a repeated object as an anchor and its aliases.
    const data = {
      first: [1],
      a: shared,
      b: { a: shared, b: other, c: { "<<": shared, ...other } },
      c: other,
    };
    const yaml = stringify(data, options).replaceAll('"<<"', "<<");
    const whole = JSON.parse(JSON.stringify(parse(yaml, { merge: true })));
    const before = (isJson ? JSON.stringify(whole, null, options.lineWidth && 2) : yaml).replaceAll(
      "\n",
      newline,
    );
    const after = rewrite(before, [{ path, value }]).text;
    expect(isJson ? JSON.parse(after) : parse(after, { merge: true })).toEqual(
      withValueAt(whole, path, value),
    );
    expect(after.startsWith(before.slice(0, before.indexOf("1")))).toBe(true);
  };
  const newline = fc.constantFrom("\n", "\r\n");
  fc.assert(fc.property(small, small, layout, change, fc.boolean(), newline, check), {
    numRuns: 300,
    seed: 1,
  });
});
