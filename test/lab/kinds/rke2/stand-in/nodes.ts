// What a server does with Node objects and their passwords.
import { rmSync } from "node:fs";
import { address, nodeName } from "./config.ts";
import { etcd, memberName, members } from "./etcd.ts";
import { call, MANIFESTS } from "./host.ts";
import { clientOf, sha256 } from "./pki.ts";

const SECRETS = "/api/v1/namespaces/kube-system/secrets";
const FINALIZER = "wrangler.cattle.io/node";
const NAME = "etcd.rke2.cattle.io/node-name";
const ADDRESS = "etcd.rke2.cattle.io/node-address";
const ROLES = { "node-role.kubernetes.io/control-plane": "true", "node-role.kubernetes.io/etcd": "true" };

function api(method: string, path: string, body?: object) {
  const headers = { "content-type": `application/${method === "PATCH" ? "merge-patch+json" : "json"}` };
  return call(`https://127.0.0.1:6443${path}`, { ...clientOf("server-ca", "client-admin"), method, headers }, body);
}

const unlessMissing = (error: Error) => (error.message.includes('"NotFound"') ? undefined : Promise.reject(error));
const secretOf = (node: string) => `${node}.node-password.rke2`;
const patchNode = (name: string, metadata: object) => api("PATCH", `/api/v1/nodes/${name}`, { metadata });
const listNodes = async () => (await api("GET", "/api/v1/nodes")).items.map(({ metadata }) => metadata);

/** The first password that a name comes with is the one that counts. */
export async function verifyPassword(node: string, password: string) {
  const data = { hash: btoa(sha256(password)) };
  const secret =
    (await api("GET", `${SECRETS}/${secretOf(node)}`).catch(unlessMissing)) ??
    (await api("POST", SECRETS, { metadata: { name: secretOf(node) }, data }));
  if (secret.data.hash === data.hash) return;
  throw new Error(
    "Node password rejected, duplicate hostname or contents of '/etc/rancher/node/password' may not match server node-passwd entry",
  );
}

export const markOwnNode = () =>
  patchNode(nodeName, { labels: ROLES, annotations: { [NAME]: memberName(), [ADDRESS]: address } });

export const serverAddresses = async (): Promise<string[]> =>
  (await listNodes()).flatMap(({ annotations }) => annotations?.[ADDRESS] ?? []);

async function release({ name, annotations = {} }) {
  const member = (await members()).find(
    (one) => one.name === annotations[NAME] && one.peerURLs.includes(`https://${annotations[ADDRESS]}:2380`),
  );
  if (member) {
    console.log(`Removing name=${member.name} from etcd`);
    await etcd("cluster/member/remove", { ID: member.ID });
  }
  await api("DELETE", `${SECRETS}/${secretOf(name)}`).catch(unlessMissing);
  await patchNode(name, { finalizers: null }).catch(unlessMissing);
}

/** A deleted Node takes its etcd member and its password along. */
export async function followNodes() {
  for (const node of await listNodes()) {
    if (!node.deletionTimestamp) {
      if (!node.finalizers) await patchNode(node.name, { finalizers: [FINALIZER] });
    } else if (node.name === nodeName) rmSync(MANIFESTS, { recursive: true, force: true });
    else await release(node);
  }
}
