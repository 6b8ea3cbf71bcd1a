// Drives the pinfold binary that the first argument names, and prints each result.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "test", version: "1" });
const server = { command: process.argv[2], args: ["mcp-server"], env: process.env };
await client.connect(new StdioClientTransport(server));

async function call(name, args, isError = false) {
  const result = await client.callTool({ name, arguments: args });
  const { text } = result.content[0];
  console.log(text);
  assert.equal(result.isError, isError, text);
  return text;
}
const patch = (body) => ({ input: `*** Begin Patch\n${body}\n*** End Patch\n` });
const yield_time_ms = 50_000;

const { tools } = await client.listTools();
assert.deepEqual(tools.map((tool) => tool.name), ["exec_command", "write_stdin", "apply_patch"]);
assert.match(client.getInstructions(), /sandbox/);

await call("apply_patch", patch("*** Update File: a.txt\n@@\n-red\n+blue"));
const started = await call("exec_command", { cmd: "read a; echo got $a", tty: true, yield_time_ms: 0 });
const session_id = Number(/session ID (\d+)/.exec(started)[1]);
assert.match(await call("write_stdin", { session_id, chars: "it\n", yield_time_ms }), /got it/);

const cmd = "env; cat ~/.ssh/id_test; touch ../notes/made";
assert.match(await call("exec_command", { cmd, yield_time_ms }), /exited with code 1/);
await call("exec_command", { cmd, sandbox_permissions: "require_escalated" }, true);
await call("apply_patch", patch("*** Add File: ../notes/patched\n+x"), true);
assert.match(await call("exec_command", {}, true), /cmd/);
await client.close();
