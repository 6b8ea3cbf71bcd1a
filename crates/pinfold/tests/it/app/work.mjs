import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { button, draft, finish, page, say, screenshots, see } from "./page.mjs";

const files = () => [readFileSync("a.txt", "utf8"), existsSync("made.txt")];

await see(/Sandbox: writes workspace.*no network/);
assert.ok(!page.url().includes("token"));
// A cookie would also go to every other server on this host.
assert.deepEqual(await page.context().cookies(), []);
await screenshots("new");
await say("Paint it green");

await see(/Sandbox denied write to .*notes/, ".question");
await see("Approval needed", "nav");
await draft.pressSequentially("yta");
assert.ok(!existsSync("../notes/new"));
await draft.clear();
await screenshots("approval");
await page.getByRole("button", { name: /Allow writing to .*notes for this command/ }).click();

await page.locator(".question .banner").waitFor();
assert.equal(await page.locator(".question .primary").count(), 0);
await screenshots("warning");
await page.getByRole("button", { name: "Deny" }).click();

await see("touch ../refused", ".question");
await page.locator(".question [aria-disabled=false]").first().waitFor();
await page.keyboard.press("Control+.");
await page.locator(".question:focus").waitFor();
await page.keyboard.press("n");

await page.getByRole("cell", { name: "src/paint.rs" }).waitFor();
await see("1 of 3 done");
await screenshots("answer");

await button("Changes").click();
await see("painted", "aside ins");
const before = await page.locator("aside del", { hasText: /^red$/ }).boundingBox();
const after = await page.locator("aside ins", { hasText: /^green$/ }).boundingBox();
assert.ok(before.y === after.y && before.x < after.x, "the sides are beside each other");
await screenshots("changes");

await button("Undo").click();
await see('Undid the turn "Paint it green"');
assert.deepEqual(files(), ["red\n", false]);
await see("no turn whose changes still stand", "aside");
await page.locator("[aria-label=Redo]:enabled").waitFor();
await say("/redo");
await see("Redid the turn");
assert.deepEqual(files(), ["green\n", true]);

await say("/status");
await see("enforced by", "aside");
await draft.fill("/");
await screenshots("details");
await finish();
