// Builds dist/, which is committed so that cargo needs no Node.
import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

await build({
  entryPoints: ["src/page.tsx", "src/page.css"],
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox128", "safari17.5"],
  lineLimit: 400,
  banner: { js: "/* oxlint-disable */ // Built from ../src and the libraries in licenses.txt." },
});
for (const name of ["index.html", "icon.svg"]) copyFileSync(`src/${name}`, `dist/${name}`);

const manifest = (folder) => JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
const notices = Object.keys(manifest(".").dependencies).map((name) => {
  const { version, license } = manifest(`node_modules/${name}`);
  // A package that ships no licence file has one in licenses/.
  const file = [`node_modules/${name}/LICENSE`, `licenses/${name}.txt`].find(existsSync);
  return `==== ${name} ${version} (${license}) ====\n\n${readFileSync(file, "utf8").trim()}\n`;
});
writeFileSync("dist/licenses.txt", notices.join("\n"));
