import assert from "node:assert/strict";
import { finish, page, say, screenshots, see } from "./page.mjs";

await say("<b>hello</b>");
await see("# ‹U+202E›efas‹U+200B›", ".question");
await page.getByRole("button", { name: "Deny" }).click();
await see("deep", ".message");

for (const place of [".message p", ".message th", ".message pre", ".output", ".diff"]) {
  await see("<script>document.title='hit'</script>", place);
}
await see("Inline <b>bold</b> one two three four [image: five]");
await see("‹U+001B›]0;hit", ".output");
await see("<b>hello</b>", "nav");
assert.equal(await page.locator("main :is(img, script, b, i, u), nav b").count(), 0);
const targets = await page.locator("main a").evaluateAll((all) => all.map((link) => link.href));
assert.deepEqual(targets, ["http://127.0.0.1:1/leak.png"]);
assert.ok(!(await page.title()).includes("hit"));
await screenshots("markup");
await finish();
