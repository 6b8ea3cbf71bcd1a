import assert from "node:assert/strict";
import { button, draft, finish, page, say, screenshots, see } from "./page.mjs";

const option = (name) => page.locator("aside").getByRole("button", { name });

await say("/model other high");
await button("other · high").click();
await option(/^Read only/).click();
await see("Sandbox: read-only");
await option(/^Never ask/).click();
await page.locator("aside [aria-pressed=true]", { hasText: "Never ask" }).waitFor();
await screenshots("settings");
await page.keyboard.press("Escape");

await say("/permissions absent");
await see("absent", ".banner");
await page.waitForFunction(() => document.querySelector("#draft").value === "/permissions absent");

await draft.clear();
await draft.pressSequentially("fix @dpars");
await page.getByRole("option", { name: "src/deep/my parser.rs", selected: true }).waitFor();
await screenshots("files");
await draft.press("Enter");
await draft.pressSequentially("now");
assert.equal(await draft.inputValue(), 'fix "src/deep/my parser.rs" now');
await draft.press("Enter");
await see("done", ".message");

// What was chosen outlasts the closing of the thread, and no new thread has it.
await say("/status");
await button("Close the thread").click();
await button("Open it again").click();
await see("Sandbox: read-only");
await say("/review --base");
await see("Write /review", ".banner");
await say("/new");
await see("Sandbox: writes workspace");
await say("/permissions :danger-full-access");
await see("No sandbox: full access");
await button("New thread").click();
await see("Sandbox: writes workspace");
await finish();
