// Search, details and call with the TypeScript SDK's client. Prints what it saw, as JSON.
// Usage: node three_steps.mjs auto|legacy QUERY ARGUMENTS (URL | COMMAND...)
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, query, given, target, ...args] = process.argv.slice(2);
const client = new Client({ name: "three-steps", version: "1" }, { versionNegotiation: { mode } });
await client.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args, env: process.env }),
);

async function use(name, parameters) {
  const result = await client.callTool({ name, arguments: parameters });
  if (result.isError) throw new Error(result.content[0].text);
  return JSON.parse(result.content[0].text);
}

try {
  const listed = (await client.listTools()).tools.map((tool) => tool.name);
  const [{ name }] = (await use("search_tools", { query })).tools;
  const details = await use("get_tool_details", { name });
  const result = await use("call_tool", { name, arguments: JSON.parse(given) });
  console.log(JSON.stringify({ revision: client.getNegotiatedProtocolVersion(), listed, details, result }));
} finally {
  await client.close();
}
