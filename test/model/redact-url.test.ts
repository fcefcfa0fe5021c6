import { expect, test } from "vitest";
import { redactUrl, redactUrlsIn, urlPasswordIn } from "../../lib/model/redact-url.js";

test.each([
  ["https://me:secret@example.com/app.git", "https://example.com/app.git"],
  ["https://token@example.com/app.git", "https://example.com/app.git"],
  ["https://me@corp:p@ss@example.com/@app", "https://example.com/@app"],
  ["ftps://me:secret@example.com:990", "ftps://example.com:990"],
  ["https://example.com/@app", "https://example.com/@app"],
  ["git@example.com:acme/app.git", "git@example.com:acme/app.git"],
])("%s is shown as %s", (url, shown) => {
  expect(redactUrl(url)).toBe(shown);
  expect(redactUrlsIn(`'${url}' and ${url}`)).toBe(`'${shown}' and ${shown}`);
});

test("a space ends a URL in text, but not a URL by itself", () => {
  expect(redactUrl("https://me:two words@example.com")).toBe("https://example.com");
  const text = "https://example.com is run by me@example.com";
  expect(redactUrlsIn(text)).toBe(text);
});

test("the password is found as it is written", () => {
  expect(urlPasswordIn("-x http://me:p%40s@s@proxy:3128")).toBe("p%40s@s");
  expect(urlPasswordIn("http://proxy:3128/a@b")).toBeUndefined();
});
