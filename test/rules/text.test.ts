import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { formatDuration, toMs } from "../../lib/model/duration.js";
import { byteLength, clipBytes } from "../../lib/model/fields.js";
import { slugOf } from "../../lib/rules/branch-name.js";
import { mentionsIn } from "../../lib/rules/mentions.js";

test.each([
  ["@coder, and @Reviewer.", ["coder", "reviewer"]],
  ["(@coder) @coder", ["coder"]],
  ["me@coder.example and https://example.com/@coder", []],
  ["@coder/package @coders @coder-two @\u200bcoder", []],
  ["`@coder`\n```\n@reviewer\n```", []],
  ["~~~\n@coder\n~~~\n``a ` @coder`` and `a\n@coder`", []],
  ["````\n```\n@coder\n```\n````\n@reviewer", ["reviewer"]],
  ["> ```\n> @coder\n\n@reviewer\n\n<details>\n```\n@coder", ["reviewer"]],
  ["Type ``` to start a block, @coder", ["coder"]],
  ["@coder `\ue0000\ue000`\n\n    @reviewer", ["coder", "reviewer"]],
])("%j mentions %j", (text, agents) => {
  expect(mentionsIn(text, ["coder", "reviewer"])).toEqual(agents);
});

test("no title makes a slug that could harm a branch, a path or a command line", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary", maxLength: 500 }), (title) => {
      expect(slugOf(title)).toMatch(/^(?=.{1,48}$)[a-z0-9]+(-[a-z0-9]+)*$/);
    }),
  );
  for (const title of ["../../x.lock", "-f @{u}", "日本語"]) {
    execFileSync("git", ["check-ref-format", "--branch", slugOf(title)]);
  }
});

test("text is clipped between characters", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), fc.nat(30), (text, maxBytes) => {
      const clipped = clipBytes(text, maxBytes);
      expect(byteLength(clipped)).toBeLessThanOrEqual(maxBytes);
      expect([...text].slice(0, [...clipped].length).join("")).toBe(clipped);
    }),
  );
});

test("durations are read and written", () => {
  expect(["90s", "1h30m", "1.5 d", "250ms", "90", "1w"].map(toMs)).toEqual([
    90_000,
    5_400_000,
    129_600_000,
    250,
    Number.NaN,
    Number.NaN,
  ]);
  expect([-5, 90_000, 3_605_000, 90_000_000].map(formatDuration)).toEqual([
    "0ms",
    "1m 30s",
    "1h",
    "1d 1h",
  ]);
});
