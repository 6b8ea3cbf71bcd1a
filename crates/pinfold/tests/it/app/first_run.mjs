import { mkdirSync, writeFileSync } from "node:fs";
import { browser, button, finish, page, screenshots, see } from "./page.mjs";

await see("pinfold login");
await screenshots("first-run");
mkdirSync("../.pinfold", { recursive: true });
writeFileSync(
  "../.pinfold/config.toml",
  `model = "mine"
model_provider = "mine"
sandbox_mode = "danger-full-access"
model_providers.mine = { name = "Mine", base_url = "http://127.0.0.1:1/v1" }
`,
);
await button("Try again").click();
await see("No sandbox: full access");

const stranger = await browser.newPage();
await stranger.goto(process.env.LINK);
await stranger.getByText("This browser is not signed in").waitFor();

await page.route("**/call", (route) => route.abort());
await page.getByLabel("Message").fill("keep me");
await button("Send").click();
await see("pinfold does not answer");
await page.waitForFunction(() => document.querySelector("textarea").value === "keep me");
await screenshots("no-answer");
await finish();
