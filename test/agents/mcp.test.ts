/** The real CLIs as clients of `wakelock mcp`, set up as docs/mcp.md says. */
import { expect, it, onTestFinished } from "vitest";
import type { Cli } from "../runner/adapters/invoke.js";
import { install } from "../support/installation.js";
import { type Step, startProvider } from "./provider.js";
import { offlineAgent } from "./real-cli.js";

const server = { command: "wakelock", args: ["mcp"] };
const forwarded = ["WAKELOCK_URL", "WAKELOCK_TOKEN"];

const clients: Record<Cli, { args: string[]; call(tool: string, input: object): Step }> = {
  claude: {
    args: [
      ...["--mcp-config", JSON.stringify({ mcpServers: { wakelock: server } })],
      ...["--allowedTools", "mcp__wakelock"],
    ],
    call: (tool, input) => ({ tool: `mcp__wakelock__${tool}`, input }),
  },
  codex: {
    args: [
      `mcp_servers.wakelock={command="wakelock",args=["mcp"],env_vars=${JSON.stringify(forwarded)}}`,
      "mcp_servers.wakelock.required=true",
      'mcp_servers.wakelock.default_tools_approval_mode="approve"',
    ].flatMap((setting) => ["-c", setting]),
    call: (tool, input) => ({ namespace: "mcp__wakelock", tool, input }),
  },
};

it.each(["claude", "codex"] as const)(
  "the real %s calls tools with its run's rights, and its model sees a refusal",
  async (cli) => {
    const { args, call } = clients[cli];
    const provider = await startProvider(
      call("create_issue", { title: "Found on the way" }),
      call("merge", { issue: "APP-1" }),
      { say: "Filed." },
    );
    onTestFinished(provider.close);
    const offline = offlineAgent(cli, provider.url);
    const wl = await install({
      config: {
        agents: { coder: { adapter: cli, ...offline, args: [...offline.args, ...args] } },
        projects: { app: { workspace: { cwd: "app" } } },
      },
    });
    const issue = await wl.client.createIssue({ title: "Look", project: "app", assignee: "coder" });
    const [run] = await wl.settled(1, issue);
    const log = (await wl.client.readLog(run!.id)).text;
    expect((await wl.client.listIssues()).items[0], log).toMatchObject({
      title: "Found on the way",
      author: { name: "coder", runId: run!.id },
    });
    expect(provider.requests.at(-1)).toMatch(/APP-2.*A token of role run may not do this/s);
  },
);
