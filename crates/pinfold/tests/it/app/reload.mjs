import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { button, draft, finish, page, say, screenshots, see } from "./page.mjs";

await say("Take your time");
await see("before", ".output");
await say("be brief");
await see("be brief", ".waiting");
await draft.fill("half a thought");
await page.reload();
await see("Take your time", ".user");
await see("before", ".output");
await see("be brief", ".waiting");
assert.equal(await draft.inputValue(), "half a thought");
await screenshots("running");

// The turn goes on while another thread is shown.
await button("New thread").click();
await see("What shall we work on?");
assert.equal(await draft.inputValue(), "");
writeFileSync("go", "");
await page.getByRole("button", { name: "Take your time Approval needed" }).click();
await see("touch ../notes/new", ".question");
await page.reload();
await page.getByRole("button", { name: /for this thread/ }).click();

await see("a reply", ".message strong");
await page.reload();
await see("a reply", ".message strong");
assert.equal(await page.locator(".message").innerText(), "Half a reply");
assert.equal(await draft.inputValue(), "half a thought");

await say("too late");
await see("too late", ".waiting");
await page.keyboard.press("Escape");
await see("Interrupted");
await button("Put it back in the draft").click();
assert.equal(await draft.inputValue(), "too late");
await page.getByRole("button", { name: /echo before/ }).click();
assert.equal(await page.locator(".from-end .output").textContent(), "before\nafter\n");
await finish();
