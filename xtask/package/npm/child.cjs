// Stands in for the binary where Node.js cannot become it: on Windows, and before 22.15.
"use strict";

const { spawn, spawnSync } = require("node:child_process");
const { readFileSync } = require("node:fs");
const { isatty } = require("node:tty");

/** @typedef {import("node:child_process").ChildProcess} ChildProcess */

/** @type {NodeJS.Signals[]} */
const FORWARDED = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * A signal to the whole process group, such as Ctrl-C, has reached the binary already, and a second
 * would tell it to stop at once. Node.js does not say whom a signal was for. So a witness waits in
 * the group, and has died of the signal only if it was for everyone.
 * @returns {(signal: NodeJS.Signals) => Promise<boolean>} asks it, once
 */
function startWitness() {
  const shell = process.platform === "android" ? "/system/bin/sh" : "/bin/sh";
  const witness = spawn(shell, ["-c", "read _"], { env: {}, stdio: ["pipe", "ignore", "ignore"] });
  const cause = new Promise((resolve) => {
    witness.on("exit", (_, signal) => resolve(signal)).on("error", resolve);
  });
  return async (signal) => {
    witness.stdin?.destroy();
    return (await cause) === signal;
  };
}

/** @param {number | undefined} pid */
function isStopped(pid) {
  if (process.platform === "darwin") {
    const state = spawnSync("/bin/ps", ["-o", "stat=", "-p", `${pid}`]).stdout;
    return String(state).startsWith("T");
  }
  try {
    return /^State:\sT/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

/**
 * In raw mode Ctrl-Z is only a key, and the binary stops itself. The shell watches this process.
 * @param {ChildProcess} child
 */
function stopWith(child) {
  if (!isStopped(child.pid)) return;
  process.kill(process.pid, "SIGTSTP");
  if (isStopped(child.pid)) child.kill("SIGCONT");
}

/**
 * @param {string} binary
 * @param {string[]} args
 * @returns {ChildProcess}
 */
function start(binary, args) {
  // Listeners come first, so that no signal can end this process and leave the binary behind.
  if (process.platform === "win32") {
    // A console tells each of its processes, and `kill` there would not let the binary tidy up.
    for (const event of ["SIGINT", "SIGBREAK", "SIGHUP"]) process.on(event, () => {});
  } else {
    let ask = startWitness();
    for (const signal of FORWARDED) {
      process.on(signal, async () => {
        const reachedEveryone = ask(signal);
        ask = startWitness();
        if (!(await reachedEveryone)) child.kill(signal);
      });
    }
    if ([0, 1, 2].some(isatty)) process.on("SIGCHLD", () => stopWith(child));
  }
  const child = spawn(binary, args, { stdio: "inherit" });
  return child;
}

module.exports = { start };
