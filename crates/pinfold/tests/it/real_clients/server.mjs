// An HTTPS server for the files and git repositories in the working folder, on 127.0.0.2.
// Under any name but public.test it demands SECRET. With MODEL it is that server's TLS front.
// It prints its port and that of a proxy which leads to it, and ends when its input does.

import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";

const { SECRET, MODEL, PATH } = process.env;

function isAdmitted({ headers }) {
  const login = (headers.authorization ?? headers["x-api-key"] ?? "").split(" ").at(-1);
  const password = Buffer.from(login, "base64").toString().split(":")[1];
  return headers.host.startsWith("public.test") || [login, password].includes(SECRET);
}

async function git(request, response, url) {
  const env = {
    PATH,
    GIT_HTTP_EXPORT_ALL: "1",
    GIT_PROJECT_ROOT: ".",
    REMOTE_USER: "me",
    REQUEST_METHOD: request.method,
    PATH_INFO: url.pathname,
    QUERY_STRING: url.search.slice(1),
    CONTENT_TYPE: request.headers["content-type"],
  };
  const backend = spawn("git", ["http-backend"], { env });
  request.pipe(backend.stdin.on("error", () => {}));
  const output = await buffer(backend.stdout);
  const end = output.indexOf("\r\n\r\n");
  const headers = output.subarray(0, end).toString().split("\r\n");
  response.writeHead(200, headers.flatMap((line) => line.split(": "))).end(output.subarray(end + 4));
}

function model(request, response) {
  const { method, headers } = request;
  const forwarded = http.request(new URL(request.url, MODEL), { method, headers }, (answer) =>
    answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
  );
  request.pipe(forwarded.on("error", () => response.destroy()));
}

async function file(response, url) {
  const isPage = url.pathname.endsWith("/");
  const path = `.${decodeURIComponent(url.pathname)}${isPage ? "index.html" : ""}`;
  const content = await readFile(path).catch(() => undefined);
  const type = isPage ? "text/html" : "application/octet-stream";
  response.writeHead(content ? 200 : 404, { "content-type": type }).end(content);
}

const tls = { key: readFileSync("server.key"), cert: readFileSync("server.pem") };
const server = https.createServer(tls, (request, response) => {
  const url = new URL(request.url, "https://any");
  if (!isAdmitted(request)) response.writeHead(401, { "www-authenticate": "Basic" }).end();
  else if (MODEL) model(request, response);
  else if (url.pathname.includes(".git/")) git(request, response, url);
  else file(response, url);
});

// Echoes one short WebSocket message.
server.on("upgrade", async (request, socket) => {
  socket.on("error", () => {});
  if (MODEL || !isAdmitted(request)) return socket.end("HTTP/1.1 426 No\r\nContent-Length: 0\r\n\r\n");
  const key = `${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
  socket.write(
    "HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: websocket\r\n" +
      `Sec-WebSocket-Accept: ${createHash("sha1").update(key).digest("base64")}\r\n\r\n`,
  );
  const [frame] = await once(socket, "data");
  const text = frame.subarray(6).map((byte, index) => byte ^ frame[2 + (index % 4)]);
  socket.write(Buffer.concat([Buffer.from([0x81, text.length]), text]));
});

const proxy = http.createServer().on("connect", (_, socket) => {
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  server.emit("connection", socket);
});

await Promise.all([server, proxy].map((each) => once(each.listen(0, "127.0.0.2"), "listening")));
console.log(server.address().port, proxy.address().port);
process.stdin.on("end", () => process.exit()).resume();
