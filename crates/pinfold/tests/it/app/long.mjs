import assert from "node:assert/strict";
import { finish, page, say } from "./page.mjs";

// Playwright's searches by text and by role are far slower than the page.
const count = (selector) => page.evaluate((it) => document.querySelectorAll(it).length, selector);
const shows = (text) => page.waitForFunction((it) => document.body.textContent.includes(it), text);

await say("Go on at length");
await shows("Ready. - item");
assert.deepEqual([await count(".message li strong"), await count(".message p code")], [2500, 2500]);
await shows("let line = 2500;");
await page.waitForFunction(() => {
  const { scrollHeight, scrollTop, clientHeight } = document.querySelector(".scroller");
  return scrollHeight - scrollTop - clientHeight < 2;
});

await page.keyboard.type("And more\n");
await shows("Ready. remark 399");
await page.reload();
await shows("Ready. remark 399");
assert.equal(await count(".message"), 150);
await page.locator(".earlier").click();
await shows("let line = 2500;");
assert.deepEqual([await count(".message"), await count(".earlier")], [401, 0]);
await finish();
