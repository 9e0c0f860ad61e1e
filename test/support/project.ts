import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "../lab/paths.ts";

export const STACK = "lab";

/** Makes a Pulumi project in `folder`, as a user who installed kubemend has one, unless it is there already. */
export function prepareProject(folder: string) {
  if (existsSync(join(folder, "package.json"))) return;
  for (const name of ["stacks", "node_modules", "home", "state"]) mkdirSync(join(folder, name), { recursive: true });
  for (const file of ["Pulumi.yaml", "stacks/index.ts"]) cpSync(join(CHECKOUT, file), join(folder, file));
  for (const name of readdirSync(join(CHECKOUT, "node_modules")).filter((name) => !name.startsWith("."))) {
    symlinkSync(join(CHECKOUT, "node_modules", name), join(folder, "node_modules", name));
  }
  symlinkSync(CHECKOUT, join(folder, "node_modules/kubemend"));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ name: "operator", private: true, type: "module" }));
}

/** An environment that shares no state, agent or setting with the person who runs the tests, and needs no network. */
export const environmentOf = (folder: string) => ({
  PATH: process.env.PATH,
  HOME: join(folder, "home"),
  PULUMI_HOME: join(folder, "home/.pulumi"),
  // With the query that `adopt` and `init` give it.
  PULUMI_BACKEND_URL: `file://${join(folder, "state")}?metadata=skip`,
  PULUMI_STACK: STACK,
  PULUMI_CONFIG_PASSPHRASE: "only for the lab",
  PULUMI_SKIP_UPDATE_CHECK: "true",
  PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
});

/** Installs the stand-in where Pulumi keeps the plugin that `@pulumi/command` asks for. */
export function installCommandStandIn(folder: string) {
  const { version } = JSON.parse(readFileSync(join(CHECKOUT, "node_modules/@pulumi/command/package.json"), "utf8"));
  const plugin = join(folder, `home/.pulumi/plugins/resource-command-v${version}`);
  const launcher = `#!/bin/sh\nexec node '${join(import.meta.dirname, "stand-in-command-plugin.ts")}'\n`;
  mkdirSync(plugin, { recursive: true });
  writeFileSync(join(plugin, "pulumi-resource-command"), launcher, { mode: 0o755 });
}
