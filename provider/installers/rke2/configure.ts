import { setSetting } from "../../formats/settings.ts";
import { accessLike } from "../../operations/files/key-files.ts";
import { render, templateFacts } from "../../operations/files/render.ts";
import { changeHost } from "../../operations/files/write.ts";
import type { Run } from "../../operations/run.ts";
import { fileFor } from "./config.ts";
import { settingsFor, tokenFor } from "./inherit.ts";
import type { Unit } from "./paths.ts";
import type { Setup } from "./tasks.ts";

/** Gives a host's files what they need before RKE2 starts. */
export async function configure(run: Run, node: string, unit: Unit, setup: Setup): Promise<void> {
  const host = run.fleet.host(node);
  const contents = new Map((await render(run, host, setup.edits)).map(({ path, content }) => [path, content]));
  // A live server's files have followed this run's moves by now.
  const source = setup.template?.saved
    ? templateFacts(run, setup.template)
    : run.fleet.hosts[setup.template?.name ?? ""];
  const shared = source ? Object.entries(settingsFor(source, unit, run.spec, host)) : [];
  const token = source && setup.token ? [["token", tokenFor(source, unit)] as const] : [];
  for (const [name, value] of [...token, ...shared.filter(([key]) => setup.settings.includes(key))]) {
    const path = fileFor(host, name);
    contents.set(path, setSetting(contents.get(path) ?? host.files[path]?.content ?? "", name, value));
  }
  const copies = setup.files.flatMap((path) => {
    const file = source?.files[path];
    return file ? { path, content: file.content, like: accessLike(source, path, file) } : [];
  });
  const writes = [...[...contents].map(([path, content]) => ({ path, content })), ...copies];
  if (writes.length > 0) await changeHost(run, node, { writes, restart: [] });
}
