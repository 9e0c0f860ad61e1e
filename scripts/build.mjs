// Plain JavaScript, since npm runs it at an install: on any platform, and on a Node that may not strip types.
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { execPath } from "node:process";

rmSync("dist", { recursive: true, force: true });
const compiler = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(execPath, [compiler, "-p", "tsconfig.build.json"], { stdio: "inherit" });
for (const name of readdirSync("provider/scripts").filter((one) => one.endsWith(".sh")))
  cpSync(`provider/scripts/${name}`, `dist/scripts/${name}`);

// TypeScript before 5 cannot follow an import that ends in .ts, and the compiler leaves those in declarations.
for (const name of readdirSync("dist", { recursive: true }).filter((one) => one.endsWith(".d.ts")))
  writeFileSync(`dist/${name}`, readFileSync(`dist/${name}`, "utf8").replace(/(?<=["']\.[^"']*)\.ts(?=["'])/g, ".js"));
