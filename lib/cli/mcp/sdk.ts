/** The parts of the MCP SDK that are used. The build bundles them into this module. */
export { McpServer } from "@modelcontextprotocol/server";
export { serveStdio } from "@modelcontextprotocol/server/stdio";
