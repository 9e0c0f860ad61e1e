import { stringify } from "yaml";
import { adminKubeconfigPath, apiEndpoint } from "./endpoints.ts";
import type { HostFacts } from "./facts.ts";

/** An administrator's kubeconfig that stands on its own and dials the endpoint. It holds a key. */
export function exportKubeconfig(hosts: readonly (HostFacts | undefined)[], endpoint: string | undefined): string {
  const master = hosts.find((host) => host && adminKubeconfigPath(host));
  if (!master || !endpoint) return "";
  const { ca, cert, key } = apiEndpoint(master).tls;
  const encoded = (pem: string): string => Buffer.from(pem).toString("base64");
  return stringify(
    {
      apiVersion: "v1",
      kind: "Config",
      clusters: [
        { name: "cluster", cluster: { server: `https://${endpoint}`, "certificate-authority-data": encoded(ca) } },
      ],
      users: [{ name: "admin", user: { "client-certificate-data": encoded(cert), "client-key-data": encoded(key) } }],
      contexts: [{ name: "admin", context: { cluster: "cluster", user: "admin" } }],
      "current-context": "admin",
    },
    { lineWidth: 0 },
  );
}
