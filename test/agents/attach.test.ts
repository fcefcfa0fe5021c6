/** A person goes on with the session of a real CLI, in a real terminal. */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { install } from "../support/installation.js";
import { inTerminal } from "../support/terminal.js";
import { startProvider } from "./provider.js";
import { offlineAcpAgent } from "./real-acp.js";
import { offlineAgent } from "./real-cli.js";

type Cli = "claude" | "codex" | "gemini" | "opencode";

function agentFor(cli: Cli, url: string) {
  return cli === "claude" || cli === "codex"
    ? { adapter: cli, ...offlineAgent(cli, url) }
    : offlineAcpAgent(cli, url);
}

/** What a person has answered the first time that they started the CLI. */
function finishOnboarding(cli: Cli, folder: string) {
  if (cli === "claude") {
    const file = join(homedir(), ".claude.json");
    const saved = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
    const projects = { [folder]: { hasTrustDialogAccepted: true } };
    writeFileSync(file, JSON.stringify({ ...saved, hasCompletedOnboarding: true, projects }));
  }
  if (cli === "codex") {
    const trust = `[projects.${JSON.stringify(folder)}]\ntrust_level = "trusted"\n`;
    writeFileSync(join(homedir(), ".codex/config.toml"), trust);
  }
}

describe.each(["claude", "codex", "gemini", "opencode"] as const)("the real %s", (cli) => {
  it.each(["leaves", "is killed", "never reports"])(
    "shares its session with a person who %s, and the next run pays for its own turn",
    async (ending) => {
      const provider = await startProvider({ say: "Pineapple." });
      onTestFinished(provider.close);
      const wl = await install({
        config: {
          agents: { coder: agentFor(cli, provider.url) },
          projects: { app: { workspace: { cwd: "app" } } },
          settings: ending === "never reports" ? { lease: "15s" } : {},
        },
      });
      const issue = await wl.client.createIssue({
        title: "Talk",
        project: "app",
        assignee: "coder",
      });
      const [first] = await wl.settled(1, issue);
      expect((await wl.cli("run", "show", first!.id)).stdout).toContain(first!.sessionId);
      finishOnboarding(cli, join(wl.root, "app"));

      provider.play({ say: "Watermelon.", tokens: 5_000 });
      const terminal = inTerminal(["attach", "APP-1"], wl.root, {
        WAKELOCK_URL: wl.url,
        WAKELOCK_TOKEN: wl.token,
        // Whatever else an interactive CLI asks for goes to the mock, which refuses it.
        HTTPS_PROXY: provider.url,
        NO_PROXY: "127.0.0.1",
        GEMINI_CLI_TRUST_WORKSPACE: "true",
      });
      await terminal.shows(new RegExp(`session\\s${first!.sessionId}.*Pineapple`, "s"));
      terminal.type("\x1b[200~Kumquat\x1b[201~");
      await terminal.shows(/Kumquat/);
      await wl.eventually("the person's turn", () => {
        terminal.type("\r");
        return terminal.screen().includes("Watermelon");
      });
      if (ending === "leaves") {
        let code: number | null | undefined;
        void terminal.exitCode().then((exitCode) => (code = exitCode));
        await wl.eventually("the CLI to exit", () => {
          if (!terminal.screen().includes("is free again")) terminal.type("\x04");
          return code !== undefined;
        });
        expect(code).toBe(0);
      } else {
        const runner = ending === "never reports" ? [await terminal.runnerPid()] : [];
        for (const pid of [...runner, await terminal.pid()]) process.kill(pid, "SIGKILL");
      }
      const [, takeover] = await wl.settled(2, issue);
      expect(takeover).toMatchObject({
        status: ending === "leaves" ? "succeeded" : "lost",
        sessionId: first!.sessionId,
      });
      // Gemini CLI keeps no totals. The others would carry the person's turn into the next run.
      const { costUsd, tokens } = takeover!.usage;
      if (cli !== "gemini" && ending !== "never reports")
        expect(cli === "opencode" ? costUsd * 1_000 : tokens).toBeGreaterThan(5_000);

      provider.play({ say: "Again." });
      await wl.client.createComment(issue.id, { body: "Go on." });
      const next = (await wl.settled(3, issue)).at(-1)!;
      expect(next).toMatchObject({ status: "succeeded", sessionId: first!.sessionId });
      expect(next.usage.tokens).toBe(first!.usage.tokens);
      expect(next.usage.costUsd).toBeCloseTo(first!.usage.costUsd, 6);
      expect(provider.requests.at(-1)).toMatch(/Pineapple.*Kumquat.*Go on/s);
    },
  );
});
