// An editor on the official SDK. It starts its arguments as the agent, and prints what it sees.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const [program, ...args] = process.argv.slice(2);
const { session } = methods.agent;
const project = { cwd: process.cwd(), mcpServers: [] };

async function withAgent(work) {
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit");
  let cancel;
  let last;
  const show = ({ params: { sessionId, update } }) => {
    const kind = update.sessionUpdate;
    if (kind.endsWith("message_chunk") && !update.content.text.includes("**pinfold:**")) {
      const start = last === update.messageId ? "" : `\n${kind.split("_")[0]}: `;
      process.stdout.write(start + update.content.text.replaceAll("\n", ""));
      last = update.messageId;
    } else if (kind === "tool_call") {
      process.stdout.write(`\n${update.kind}: ${update.title} (${update.status})`);
    } else if (update.status === undefined && update.content?.[0]?.content.text.includes("ready")) {
      cancel(sessionId);
    }
  };
  const allow = ({ params: { options } }) => {
    process.stdout.write(`\nasked: ${options[0].kind}`);
    return { outcome: { outcome: "selected", optionId: options[0].optionId } };
  };
  const result = await client({ name: "editor" })
    .onNotification(methods.client.session.update, show)
    .onRequest(methods.client.session.requestPermission, allow)
    .connectWith(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)), async (agent) => {
      cancel = (sessionId) => agent.notify(session.cancel, { sessionId });
      await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION });
      return work(agent, async (sessionId, text) => {
        const answer = await agent.request(session.prompt, { sessionId, prompt: [{ type: "text", text }] });
        process.stdout.write(`\nstop: ${answer.stopReason}`);
      });
    });
  child.stdin.end();
  process.stdout.write(`\nexit: ${(await exited)[0]}`);
  return result;
}

await withAgent(async (agent, say) => {
  const { sessionId } = await agent.request(session.new, project);
  await say(sessionId, "take a note");
  await say(sessionId, "wait");
});
await withAgent(async (agent, say) => {
  const { sessions } = await agent.request(session.list, { cwd: project.cwd });
  process.stdout.write(`\nlisted: ${sessions.map((it) => it.title)}`);
  await agent.request(session.load, { sessionId: sessions[0].sessionId, ...project });
  await say(sessions[0].sessionId, "go on");
});
