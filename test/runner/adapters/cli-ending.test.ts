import { describe, expect, it } from "vitest";
import { type Cli, clis, invoke, type SpecOptions, secret } from "./invoke.js";

/** Each CLI's events for the same happenings. */
const events = {
  claude: {
    start: [{ type: "system", subtype: "init", session_id: "s-1" }],
    answer: { type: "assistant", message: { content: [{ type: "text", text: "Working." }] } },
    retry: {
      type: "system",
      subtype: "api_retry",
      error: "authentication_failed",
      error_status: 401,
    },
    error: (text: string) => ({
      type: "assistant",
      error: "unknown",
      message: { content: [{ type: "text", text }] },
    }),
    failure: (result: string, api_error_status?: number) => ({
      type: "result",
      is_error: true,
      result,
      api_error_status,
    }),
  },
  codex: {
    start: [{ type: "thread.started", thread_id: "s-1" }, { type: "turn.started" }],
    answer: { type: "item.completed", item: { type: "agent_message", text: "Working." } },
    retry: { type: "error", message: "Reconnecting... 1/5 (unexpected status 401)" },
    error: (message: string) => ({ type: "error", message }),
    failure: (message: string, status?: number) => ({
      type: "turn.failed",
      error: { message, status },
    }),
  },
};

describe.each(clis)("%s", (cli: Cli) => {
  const { start, answer, retry, error, failure } = events[cli];
  const started = (options?: SpecOptions) => invoke(cli, options).print(...start);
  const resumed = () => started({ session: { id: "s-1", adapter: cli, cwd: "/repo", totals: {} } });
  const endingOf = async (message: string, status?: number) =>
    (await started().print(failure(message, status)).exit(1)).ending;

  it.each([
    [401, "auth"],
    [402, "quota"],
    [403, "auth"],
    [400, "failed"],
    [503, "transient"],
  ])("takes status %i for %s, though the message says to try again", async (status, outcome) => {
    expect((await endingOf("No. Please try again later.", status)).outcome).toBe(outcome);
  });

  describe("that hangs", () => {
    it.each([
      ["auth", "Your refresh token was already used"],
      ["quota", "You've hit your usage limit"],
    ])("after a refusal is ended, and parks for %s", async (outcome, text) => {
      const run = started().print(answer, error(text));
      expect(run.states).toEqual(["refused"]);
      expect(await run.stop()).toMatchObject({ ending: { outcome }, wasStopped: false });
    });

    it("while it retries a login, or after a plain line, parks when it is stopped", async () => {
      for (const run of [started().print(retry), started().warn("Not logged in")]) {
        expect(run.states).toEqual([]);
        expect(await run.stop()).toMatchObject({ ending: { outcome: "auth" }, wasStopped: false });
      }
    });

    it("after a passing error, or one that it got over, is only stopped", async () => {
      const recovered = started().print(error("Not logged in"), answer);
      expect(recovered.states).toEqual(["refused", "working"]);
      const noisy = started().print(answer).warn("sync: 401 Unauthorized");
      for (const run of [recovered, noisy, started().print(error("Overloaded"))]) {
        expect((await run.stop()).wasStopped).toBe(true);
      }
    });
  });

  describe.each([
    "WARNING: could not make helpers under the temporary directory",
    "(node:12) Warning: connection refused",
    "2026-12-25T09:50:06Z WARN plugins: 401 Unauthorized",
    "Update check: request timed out",
    "Docs server: authentication required",
  ])("that says at start-up %j", (line) => {
    const warned = () =>
      invoke(cli)
        .warn(line)
        .print(...start);

    it("ends as it would have without", async () => {
      for (const text of ["Bad model", "Something odd", "Overloaded", "Not logged in"]) {
        expect((await warned().print(failure(text)).exit(1)).ending).toEqual(await endingOf(text));
      }
    });

    it("is not taken to have crashed of that", async () => {
      const crashed = await warned().print(answer).warn("panic: index out of range").exit(101);
      expect(crashed.ending).toMatchObject({
        outcome: "failed",
        signature: "panic: index out of range",
      });
      expect((await warned().print(answer).kill()).ending.outcome).toBe("failed");
    });
  });

  describe("that resumes a session", () => {
    it.each([
      "Could not process image",
      "An error that nobody has seen yet",
      "The history is temporarily invalid. Try again later.",
    ])("asks for a fresh start after a 400 of %j", async (text) => {
      const verdict = await resumed().print(failure(text, 400)).exit(1);
      expect(verdict).toMatchObject({ sessionRejected: true, session: null });
    });

    it("keeps it through a refusal, a kill, a stop, and an error after an answer", async () => {
      const verdicts = await Promise.all([
        resumed().print(failure("Credit balance is too low", 400)).exit(1),
        resumed().print(failure("Overloaded", 529)).exit(1),
        resumed().kill(),
        resumed().exit(137),
        resumed().stop(),
        resumed().print(answer, failure("Could not process image", 400)).exit(1),
      ]);
      expect(verdicts.filter(({ sessionRejected }) => sessionRejected)).toEqual([]);
    });
  });

  describe("signs", () => {
    const signatureOf = async (message: string, status?: number) => {
      const ending = await endingOf(message, status);
      return "signature" in ending ? ending.signature : undefined;
    };

    it("an unknown error without what varies from run to run", async () => {
      const signatures = await Promise.all(
        [
          "Error: 409 Seat 12 lost at 2026-12-25T09:50:06Z (Mon, Dec 2, 7:05 pm) in /a/b, req_abcdefghij, id: qwer",
          "Error: 409 Seat 7031 lost at 2027-01-02T11:00:00.5Z (Fri, Jan 13, 9am) in ~/c, req_011CZx9k2b, id: 6f1e-77",
        ].map((text) => signatureOf(text)),
      );
      expect(signatures).toEqual(Array(2).fill("Error: 409 Seat # lost at # (#) in #, id: #"));
    });

    it("in at most 300 characters, and with no part of a secret", async () => {
      const signature = await signatureOf(`Odd ${secret} ${"word ".repeat(500)}`);
      expect(signature).toMatch(/^Odd \[redacted\] word/);
      expect(signature).toHaveLength(300);
    });

    it("an error that only its advice makes transient, and a death with no word", async () => {
      expect(await endingOf("No seat. Try again shortly.")).toMatchObject({
        outcome: "transient",
        signature: "No seat. Try again shortly.",
      });
      expect((await started().exit(3)).ending).toMatchObject({
        signature: expect.stringContaining("exited with code 3"),
      });
    });

    it.each([
      "Prompt is too long",
      "Codex ran out of room in the model's context window.",
      "The 'gpt-5.3-codex' model is not supported when using Codex with a ChatGPT account.",
      "There's an issue with the selected model (x). It may not exist.",
      "messages.1.content.0: blocks cannot be modified",
      "Overloaded. Try again later.",
    ])("no error such as %j", async (text) => {
      expect(await signatureOf(text)).toBeUndefined();
    });
  });
});
