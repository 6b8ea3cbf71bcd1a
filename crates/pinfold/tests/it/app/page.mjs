// Opens the app's link in Chromium, for the scripts beside this one.
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

const WIDE = { width: 1280, height: 860 };
const NARROW = { width: 390, height: 760 };

export const origin = new URL(process.env.LINK).origin;
export const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
export const page = await (await browser.newContext({ viewport: WIDE })).newPage();
export const draft = page.getByLabel("Message");

const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
page.on(
  "console",
  (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()),
);
page.on("request", (it) => it.url().startsWith(`${origin}/`) || faults.push(`loaded ${it.url()}`));
await page.goto(process.env.LINK);

export const button = (name) => page.getByRole("button", { name, exact: true });

export const see = (text, within = "main") =>
  page.locator(within).getByText(text).filter({ visible: true }).first().waitFor();

export async function say(text) {
  await draft.fill(text);
  await draft.press("Enter");
}

/** In light and dark, and narrow, if a folder for them is named. */
export async function screenshots(name) {
  if (!process.env.SCREENSHOTS) return;
  for (const [kind, colorScheme, size] of [
    ["narrow", "light", NARROW],
    ["dark", "dark", WIDE],
    ["light", "light", WIDE],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${kind}.png` });
  }
}

export async function finish() {
  assert.deepEqual(faults, []);
  await browser.close();
}
