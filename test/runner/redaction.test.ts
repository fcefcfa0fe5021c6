import fc from "fast-check";
import { expect, test } from "vitest";
import { Redactor } from "../../lib/runner/logs/redaction.js";

function redactorOf(...secrets: string[]) {
  const redactor = new Redactor();
  for (const secret of secrets) redactor.add(secret);
  return redactor;
}

test("any chunking gives the same text, and no secret is in it", () => {
  // So small an alphabet makes secrets overlap, nest and repeat.
  const word = (minLength: number, maxLength: number) =>
    fc.string({ unit: fc.constantFrom("x", "y", "é"), minLength, maxLength });
  const secrets = fc.array(word(4, 6), { minLength: 1, maxLength: 4 });
  const chunks = fc.array(word(0, 5), { maxLength: 30, size: "max" });
  const property = fc.property(secrets, chunks, (secrets, chunks) => {
    const redactor = redactorOf(...secrets);
    const stream = redactor.stream();
    const streamed = chunks.map((chunk) => stream.push(chunk)).join("") + stream.end();
    expect(streamed).toBe(redactor.redact(chunks.join("")));
    for (const secret of secrets) expect(streamed).not.toContain(secret);
  });
  fc.assert(property, { numRuns: 2_000 });
});

test("text that cannot be the start of a secret is passed on at once", () => {
  const stream = redactorOf("hunter22").stream();
  const passed = ["ready\n", "a hunt", "ing trip, hun"].map((chunk) => stream.push(chunk));
  expect([...passed, stream.end()]).toEqual(["ready\n", "a ", "hunting trip, ", "hun"]);
});

test("no part of two overlapping secrets shows", () => {
  expect(redactorOf("abcdef", "defghi").redact("<abcdefghi>")).toBe("<[redacted]>");
});

test("a secret is recognised as JSON, in a URL and in base64", () => {
  const secret = 'p@ss"word/1';
  const forms = [JSON.stringify(secret), encodeURIComponent(secret), btoa(secret)];
  expect(redactorOf(secret).redact(forms.join(" "))).toBe('"[redacted]" [redacted] [redacted]=');
});

test("a secret of many lines is recognised with other line endings and indents", () => {
  const redactor = redactorOf("first-long-wait-queue\nsecond-long-line\n");
  expect(redactor.redact("  first-long-wait-queue\r\n  second-long-line")).toBe(
    "  [redacted]\r\n  [redacted]",
  );
});

test("a value as short as 1 is left alone", () => {
  expect(redactorOf("1", "").redact("1 of 10")).toBe("1 of 10");
});
