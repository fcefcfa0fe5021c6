import fc from "fast-check";
import { describe, expect, test } from "vitest";
import * as markdown from "../../lib/github/markdown.js";
import { describe as describePull } from "../../lib/github/pull-request/description.js";
import { findDestination } from "../../lib/github/pull-request/destination.js";
import { byteLength } from "../../lib/model/fields.js";
import { mentionsIn } from "../../lib/rules/mentions.js";

const shown = (text) => text.replaceAll("\u200b", "|");

describe("text that crosses over", () => {
  test.each([
    ["Thanks @octocat and (@acme/core)", "Thanks @|octocat and (@|acme/core)"],
    ["**@a**, _@b_", "**@|a**, _@|b_"],
    ["me@example.com, `@types/node`", "me@example.com, `@types/node`"],
    ["```java\n@Test\n```\n@a", "```java\n@Test\n```\n@|a"],
    ["``` not a fence ``` @a\n```", "``` not a fence ``` @|a\n```"],
    ["an odd ` then @a", "an odd ` then @|a"],
    ["\\`@a`", "\\`@|a`"],
    ["<div>\n`@a`\n</div>", "<div>\n`@|a`\n</div>"],
    ["| `x | @a` |\n|-|-|", "| `x | @|a` |\n|-|-|"],
    ["- ```\r\n  @Test\r\n  ```", "- ```\r\n  @Test\r\n  ```"],
    ["```\n@a\n\n", "```\n@|a\n\n"],
  ])("an agent's %j pings nobody", (text, expected) => {
    expect(shown(markdown.withoutPings(text))).toBe(expected);
  });

  test("nothing that the control plane takes for a mention survives", () => {
    const pieces = ["@coder", "@Coder", "@", "`", "```", "\n", " ", "/", "-", "a", ".", "\\"];
    const texts = fc
      .array(fc.constantFrom(...pieces), { maxLength: 12 })
      .map((all) => all.join(""));
    const isQuiet = (text) =>
      mentionsIn(markdown.withoutMentionsOf(["coder"], text), ["coder"]).length === 0;
    fc.assert(fc.property(texts, isQuiet), { numRuns: 3000 });
  });

  test("other people, code and package scopes are left as they are", () => {
    const text = "@alice, put `@Test` on it and install @test/core";
    expect(markdown.withoutMentionsOf(["test"], text)).toBe(text);
  });

  test("hidden comments go, and those shown as code stay", () => {
    const text = "a<!-- one\n`two` -->b `<!-- c -->`\n```\n<!-- d -->\n```\n<!-- never closed";
    expect(markdown.withoutHiddenText(text)).toBe("ab `<!-- c -->`\n```\n<!-- d -->\n```\n");
  });

  test.each(["<div>\n`<!-- secret -->`", "![`<!-- secret -->`](x)", "``` <!-- secret -->\n```"])(
    "backticks do not protect the hidden comment in %j",
    (text) => expect(markdown.withoutHiddenText(text)).not.toContain("secret"),
  );

  test("text is cut between characters, within each side's limit", () => {
    const inward = markdown.fitWakelock("🙂".repeat(30_000), "http://127.0.0.1/1");
    expect(byteLength(inward)).toBeLessThanOrEqual(65_536);
    expect(inward).toMatch(/🙂\n\n\[Cut here. The whole text is at http:\/\/127.0.0.1\/1\]$/u);
    const outward = markdown.fitGitHub(`\`\`\`\n${"@a 🙂".repeat(400)}\n\`\`\``, 1_000, "APP-1");
    expect(outward.length).toBeLessThanOrEqual(1_000);
    expect(outward.isWellFormed()).toBe(true);
    expect(outward).toContain("wakelock issue show APP-1");
    expect(outward).not.toContain("@a");
  });
});

describe("a pull request's description", () => {
  const report = (summary, identifier = "APP-1") => ({ identifier, closes: 7, summary });

  test("keeps the first summary and people's words, and shows only the latest of the rest", () => {
    let body = `${describePull("", report("First"))}\r\n\r\nA person's note`;
    for (const summary of ["Second", "Third $& <!-- /wakelock:latest -->", "Fourth"]) {
      body = describePull(body, report(summary));
      expect(describePull(body, report(summary))).toBe(body);
    }
    expect(body).toMatch(/Closes #7.*First.*A person's note.*Latest run\s+Fourth/s);
    expect(body).not.toMatch(/Second|Third/);
  });

  test("has a section for each issue that shares the branch", () => {
    const child = describePull("", { identifier: "APP-2", closes: undefined, summary: "Child" });
    expect(describePull(child, report("Parent"))).toMatch(/APP-2.*Child.*Closes #7.*Parent/s);
  });
});

describe("where a pull request goes", () => {
  const api = "https://api.github.com";

  test.each([
    "git@github.com:acme/app.git",
    "https://github.com/acme/app",
    "https://user:password@github.com/acme/app.git/",
    "ssh://git@github.com/acme/app.git",
  ])("is read from the remote %s", (remoteUrl) => {
    expect(findDestination({ externalUrl: null, remoteUrl })).toEqual({
      repo: "acme/app",
      apiUrl: api,
    });
  });

  test("is the issue's repository, also from a fork", () => {
    const externalUrl = "https://github.com/acme/app/issues/7#event-1";
    const found = findDestination({ externalUrl, remoteUrl: "git@github.com:me/app.git" });
    expect(found).toEqual({ repo: "acme/app", apiUrl: api, pushedTo: "me/app" });
  });

  test("is never guessed", () => {
    const from = (remoteUrl) => () => findDestination({ externalUrl: null, remoteUrl });
    expect(from("/srv/git/app.git")).toThrow("Pass --repo");
    expect(from("git@git.example.com:acme/app.git")).toThrow("Pass --api-url");
  });
});
