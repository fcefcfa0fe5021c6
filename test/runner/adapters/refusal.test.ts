import { describe, expect, it } from "vitest";
import { classifyRefusal } from "../../../lib/runner/adapters/errors/refusal.js";

const now = Date.parse("2026-11-25T12:00:00Z");

const messages = {
  quota: [
    "Claude AI usage limit reached|1749924000",
    "You've hit your session limit · resets 2:40pm (America/New_York)",
    "You’ve hit your limit",
    "You\u02bcve\u00a0hit  your \u001b[1mOpus\u001b[0m weekly limit",
    "You have reached your specified API usage limits.",
    "Weekly limit reached · resets Dec 2, 7pm (Europe/Moscow)",
    "5\u2011hour limit reached ∙ resets 3am",
    "Limit reached – resets 3am",
    "Your usage limit has been reached",
    "You're out of extra usage · resets 9pm",
    "You've hit your monthly spend limit",
    "You've hit your org's monthly usage limit",
    "Spending cap reached resets 4pm",
    "Credit balance is too low",
    "API Error: 400 Your credit balance is too low to access the Anthropic API.",
    "You’ve hit your usage limit. Upgrade to Pro or try again later.",
    "Quota exceeded. Check your plan and billing details.",
    "You exceeded your current quota, please check your plan",
    'unexpected status 429: {"error":{"type":"usage_limit_reached"}}',
    "stream disconnected before completion: insufficient_quota",
    "Your workspace is out of credits. Add credits to continue.",
    "You hit your spend cap set in your workspace.",
    "You've hit your limit · resets 3pm · run /login to switch accounts",
    "Rate limit reached. Try again in 3 hours.",
  ],
  auth: [
    "Not logged in · Please run /login",
    "Invalid API key · Fix external API key",
    "OAuth token has expired",
    "OAuth token revoked",
    "Login expired",
    "Your organization has disabled Claude subscription access for Claude Code",
    'API Error: 401 {"type":"error","error":{"type":"authentication_error"}}',
    "unexpected status 401",
    "exceeded retry limit, last status: 401 Unauthorized",
    "Your access token could not be refreshed. Please log out and sign in again.",
    "Your refresh token was already used",
    "Your plan has ended or a payment is past due (if you just paid, try again shortly)",
    "API Error: 400 This organization has been disabled.",
    "Your account has been temporarily suspended",
    "Your account is on hold",
    "Your subscription has expired",
    "Your account is not active, please check your billing details on our website.",
    '{"detail":{"code":"deactivated_workspace"}}',
    "To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus.",
    "Your account does not have access to Claude Code.",
    "We've updated our Consumer Terms and Privacy Policy.",
    "Country, region, or territory not supported",
    "The security token included in the request is expired",
    "unexpected status 403 Forbidden: Nope, try again later",
  ],
  transient: [
    "API Error: Server is temporarily limiting requests (not your usage limit)",
    "API Error: Server is temporarily limiting requests (not your usage limit) · Rate limited",
    "API Error: Request rejected (429)",
    "API Error: 429 This request would exceed your account's rate limit",
    "You have exceeded your rate limit. Try again in 20s.",
    "Rate limit reached for requests per min. Please try again in 1.2s.",
    "API Error: 500",
    "API Error (529 Overloaded)",
    "API Error: Connection error.",
    "Request timed out",
    "read ECONNRESET",
    "exceeded retry limit, last status: 429",
    "Selected model is at capacity. Please try a different model.",
    "stream disconnected before completion",
    "We’re currently experiencing high demand, which may cause temporary errors.",
    "unexpected status 503, url: http://127.0.0.1:401/v1",
  ],
  "no refusal": [
    "Prompt is too long",
    "Could not write under the system temporary directory",
    "You have exceeded the image limit",
    "Context limit reached",
    "You have exceeded the maximum token limit for this request",
    "Claude's response exceeded the 32000 output token maximum",
    "Reached maximum number of turns (429)",
    "You have reached the retry limit of this script",
    "Approaching usage limit · resets 9pm",
    "You've used 90% of your weekly limit",
    "EDQUOT: disk quota exceeded, write",
    "API Error: 400 the model does not exist",
    "TypeError at cli.js:401:500",
    "error: unknown option '--timeout'",
    "",
  ],
};

describe.each(Object.entries(messages))("takes for %s", (kind, texts) => {
  it.each(texts)("%j", (text) => {
    expect(classifyRefusal(text, { now })?.outcome ?? "no refusal").toBe(kind);
  });
});

it("lets the gravest of several lines decide, and finds its time on the next", () => {
  const text = "status 429\nYou've hit your limit\nResets at 3pm\nstream disconnected";
  expect(classifyRefusal(text, { now })).toEqual({
    outcome: "quota",
    resetAt: Date.parse("2026-11-25T15:00:00Z"),
    message: "You've hit your limit",
  });
});

it.each([
  ["You've hit your Opus limit · resets 3pm", true],
  ["Sonnet weekly limit reached", true],
  ["You've reached your Fable 5 limit", true],
  [
    "You’ve hit your usage limit for GPT-5.3-Codex-Spark. Switch to another model now, or try again later.",
    true,
  ],
  ["You've hit your weekly limit", false],
  ["You've hit your usage limit. Upgrade to Max for more Opus.", false],
])("knows whether %j is a limit on one model", (text, isModelOnly) => {
  const refusal = classifyRefusal(text, { now });
  expect(refusal?.outcome).toBe("quota");
  expect("modelOnly" in refusal!).toBe(isModelOnly);
});
