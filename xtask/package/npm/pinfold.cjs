#!/usr/bin/env node
// Runs the binary from this platform's optional package.
"use strict";

const { accessSync, constants } = require("node:fs");
const { dirname, join } = require("node:path");

/** `pinfold sandbox` keeps this code for its own failures, so it is not taken for a command's. */
const REFUSED = 125;

/** @type {(message: string) => never} */
const fail = (message) => {
  console.error(`pinfold: ${message}`);
  process.exit(REFUSED);
};

/** @returns {string} */
function findBinary() {
  const system = process.platform === "android" ? "linux" : process.platform;
  const name = `@pinfold/${system}-${process.arch}`;
  if (!(name in require(join(__dirname, "package.json")).optionalDependencies)) {
    fail(
      `Unsupported platform: ${process.platform} (${process.arch}). ` +
        "There are builds for Linux, macOS and Windows, on x64 and arm64.",
    );
  }
  try {
    const folder = dirname(require.resolve(`${name}/package.json`));
    const binary = join(folder, "bin", system === "win32" ? "pinfold.exe" : "pinfold");
    accessSync(binary, constants.X_OK);
    return binary;
  } catch (error) {
    const denied = /** @type {NodeJS.ErrnoException} */ (error).code === "EACCES";
    return fail(
      `the package ${name} ${denied ? "holds a binary that may not be executed" : "is missing"}. ` +
        "Reinstall pinfold on this machine, with its optional dependencies.",
    );
  }
}

/**
 * Node.js ignores or catches some signals. Taking the last listener away leaves the default.
 * @param {NodeJS.Signals} signal
 */
function restoreDefault(signal) {
  process.on(signal, () => {}).removeAllListeners(signal);
}

/**
 * @param {number | null} code
 * @param {NodeJS.Signals | null} signal
 */
function exitAs(code, signal) {
  if (!signal) process.exit(code);
  if (signal !== "SIGKILL") restoreDefault(signal);
  process.kill(process.pid, signal);
  // A container's first process cannot signal itself to death.
  process.exit(128 + require("node:os").constants.signals[signal]);
}

const binary = findBinary();
const args = process.argv.slice(2);
if (process.execve && ["linux", "darwin"].includes(process.platform)) {
  // The binary takes this process over, so there is nothing to forward.
  restoreDefault("SIGXFSZ");
  process.execve(binary, [binary, ...args], process.env);
} else {
  require("./child.cjs")
    .start(binary, args)
    .on("error", (error) => fail(`cannot run ${binary}: ${error.message}. Reinstall pinfold.`))
    .on("exit", exitAs);
}
