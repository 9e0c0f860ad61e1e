// Installs this checkout in the ways that users do. It works on copies, since packing rebuilds dist.
import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { writeTree } from "../lab/files.ts";
import { CHECKOUT } from "../lab/paths.ts";
import { run } from "../lab/process.ts";

// Without pulumi on the path, the install scripts of Pulumi's packages fetch no plugins.
const env = { ...process.env, PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };

function copySources(folder: string) {
  const filter = (path: string) => ![".git", "node_modules", "dist"].includes(relative(CHECKOUT, path));
  cpSync(CHECKOUT, folder, { recursive: true, filter });
}

/** Returns the tarball's path. */
export async function pack(folder: string) {
  copySources(folder);
  symlinkSync(join(CHECKOUT, "node_modules"), join(folder, "node_modules"));
  const printed = await run(["npm", "pack"], { cwd: folder, env });
  return join(folder, printed.trim().split("\n").at(-1)!);
}

/** Returns the new repository's URL. */
export async function commit(folder: string) {
  copySources(folder);
  const settings = ["user.name=lab", "user.email=lab@example.test", "commit.gpgsign=false"];
  const git = (...args: string[]) => run(["git", ...settings.flatMap((one) => ["-c", one]), ...args], { cwd: folder });
  await git("init");
  await git("add", "--all");
  await git("commit", "--message=The checkout's files");
  return `git+file://${folder}`;
}

export async function install(source: string, folder: string, ...more: string[]) {
  mkdirSync(folder, { recursive: true });
  await run(["npm", "install", "--prefix", folder, "--prefer-offline", "--no-audit", source, ...more], {
    cwd: folder,
    env,
  });
}

export async function installWithPnpm(source: string, folder: string, ...more: string[]) {
  await writeTree(folder, { "package.json": JSON.stringify({ private: true }) });
  const pnpm = join(CHECKOUT, "node_modules/.bin/pnpm");
  await run([pnpm, "add", "--store-dir", join(folder, ".store"), source, ...more], { cwd: folder, env });
}
