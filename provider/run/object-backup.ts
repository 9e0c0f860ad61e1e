import type { KubeObject } from "../clients/kubernetes.ts";
import { sh } from "../clients/shell.ts";
import { nodesWith } from "./cluster.ts";
import type { Run } from "./context.ts";
import { saveJson } from "./write.ts";

/** Saves an object on the first master as it was before this run first changed it. */
export async function backUpObject(run: Run, kind: string, object: KubeObject): Promise<void> {
  const { namespace = "cluster", name } = object.metadata;
  const path = `${run.folder}/objects/${kind}.${namespace}.${name}.json`;
  const [master = ""] = nodesWith(run, "control-plane");
  await run.fleet.connection(master).run(sh`umask 077; [ -e ${path} ] || { ${saveJson(path, object)}; }`);
}
