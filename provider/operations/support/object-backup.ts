import type { ApiObject, KubeObject } from "../../formats/objects/kinds.ts";
import { type Script, sh } from "../../formats/shell.ts";
import { saveJson } from "../files/write.ts";
import type { Run } from "../run.ts";
import { nodesWith } from "./cluster.ts";

function saveOnce(run: Run, kind: string, object: KubeObject): Script {
  const { namespace = "cluster", name } = object.metadata;
  const path = `${run.folder}/objects/${kind}.${namespace}.${name}.json`;
  return sh`[ -e ${path} ] || { ${saveJson(path, object)}; }`;
}

async function onFirstMaster(run: Run, scripts: readonly Script[]): Promise<void> {
  const [master = ""] = nodesWith(run, "control-plane");
  if (scripts.length > 0) await run.pool.connection(master).run(sh`umask 077; ${scripts}`);
}

/** Saves an object on the first master as it was before this run first changed it. */
export function backUpObject(run: Run, kind: string, object: KubeObject): Promise<void> {
  return onFirstMaster(run, [saveOnce(run, kind, object)]);
}

export function backUpObjects(run: Run, objects: readonly ApiObject[]): Promise<void> {
  return onFirstMaster(
    run,
    objects.map((object) => saveOnce(run, object.kind.toLowerCase(), object)),
  );
}
