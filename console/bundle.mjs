// Usage: node bundle.mjs DIRECTORY
// Writes the console's files, plain and gzipped, into a directory that has the npm packages.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

const out = resolve(process.argv[2] ?? ".");
/** @type {typeof import("esbuild")} */
const esbuild = createRequire(join(out, "package.json"))("esbuild");

await esbuild.build({
  absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
  entryPoints: ["src/main.tsx", "src/index.html", "src/icon.svg"],
  loader: { ".html": "copy", ".svg": "copy" },
  nodePaths: [join(out, "node_modules")],
  outdir: out,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  logLevel: "warning",
});

for (const name of ["index.html", "main.js", "main.css", "icon.svg"]) {
  writeFileSync(join(out, `${name}.gz`), gzipSync(readFileSync(join(out, name)), { level: 9 }));
}
