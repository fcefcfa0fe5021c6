import { type CliCommand, withConnection } from "../command.js";

export function register(program: CliCommand): void {
  const mcp = program
    .command("mcp")
    .summary("let your own agent or editor file, follow, review and merge work")
    .description(
      "Serve the Model Context Protocol on standard input and output, with the rights of the " +
        "token. The MCP client starts this command.",
    )
    .examples("claude mcp add wakelock -- wakelock mcp", "codex mcp add wakelock -- wakelock mcp");
  withConnection(mcp).action(async (options) =>
    (await import("../mcp/serve.js")).serveMcp(options, program.version() ?? ""),
  );
}
