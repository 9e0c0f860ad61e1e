import { randomBytes } from "node:crypto";
import type { Cluster } from "./cluster.ts";

/** The token of data that every cluster holds from its build, for tests that start with the power off. */
export const BUILT_IN_DATA = "built-in";

export const nameOfData = (token: string) => `data-${token}`;

/** Stores a token in a ConfigMap, in a Secret and as a label on every Node, and returns it. */
export async function writeData(cluster: Cluster, token = randomBytes(4).toString("hex")) {
  const on = await cluster.liveMaster();
  const name = nameOfData(token);
  await cluster.kubectl(["create", "configmap", name, `--from-literal=token=${token}`], { on });
  await cluster.kubectl(["create", "secret", "generic", name, `--from-literal=token=${token}`], { on });
  await cluster.kubectl(["label", "nodes", "--all", `${name}=${token}`], { on });
  return token;
}
