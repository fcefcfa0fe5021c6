import fc from "fast-check";
import { expect, test } from "vitest";
import { createSanitisingStream, sanitise, sanitisedJson } from "../../lib/model/sanitise.js";

const pieces = ["\x1b", "[", "]", "31", ";", "m", "K", "2J", "\x07", "\r", "\n", "\t", "\b", "é"];
const steering = ["\x9b", "\x7f", "\0", "\u202e", "\u2066", "\u200f", "\u061c", "\u2028"];
const chunks = fc.array(
  fc.array(fc.constantFrom(...pieces, ...steering)).map((parts) => parts.join("")),
);

function steers(text: string) {
  return [...steering, "\x1b", "\x07", "\r", "\b"].some((character) => text.includes(character));
}

test.each([
  ["colours", "\x1b[1;31mred\x1b[0m\x1b[K", "red"],
  ["a window title", "\x1b]0;title\x07after", "␛]0;title␇after"],
  ["an unterminated sequence", "\x1b]52;c;the rest", "␛]52;c;the rest"],
  ["a cleared screen", "\x1b[2J", "␛[2J"],
  ["an eight-bit sequence", "\x9b2J", "<U+009B>2J"],
  ["a line written over", "failed\rpassed\r\n", "failed\npassed\n"],
  ["reversed text", "a\u202etxt.exe", "a<U+202E>txt.exe"],
  ["other scripts and emoji", "שלום\t日本語 👩‍💻", "שלום\t日本語 👩‍💻"],
])("text with %s stays text", (_, text, shown) => {
  expect(sanitise(text)).toBe(shown);
});

test("text cut anywhere comes out as it would whole, with nothing that steers", () => {
  fc.assert(
    fc.property(chunks, (parts) => {
      const stream = createSanitisingStream();
      const shown = parts.map((part) => stream.push(part)).join("") + stream.end();
      expect(shown).toBe(sanitise(parts.join("")));
      expect(steers(shown)).toBe(false);
    }),
    { numRuns: 500 },
  );
});

test("a colour code that is cut between two pages leaves no trace", () => {
  const stream = createSanitisingStream();
  expect(["a\x1b", "[3", "1mb\r", "\nc"].map((page) => stream.push(page)).join("")).toBe("ab\nc");
});

test("JSON keeps its value and holds nothing that steers", () => {
  fc.assert(
    fc.property(chunks, (value) => {
      const json = sanitisedJson(value, 2);
      expect(JSON.parse(json)).toEqual(value);
      expect(steers(json)).toBe(false);
    }),
  );
});
