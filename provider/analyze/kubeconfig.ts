import { stringify } from "yaml";
import { present } from "../collections.ts";
import { joinHostPort } from "../formats/address.ts";
import type { Host } from "../model/host.ts";
import { type Spec, withRole } from "../spec/spec.ts";
import { adminCredentials, apiPortOf } from "./host/endpoints.ts";

/** An administrator's kubeconfig that stands on its own and dials the endpoint. It holds a key. */
export function exportKubeconfig(
  spec: Spec,
  hosts: Readonly<Record<string, Host>>,
  declared: string | undefined,
): string {
  const masters = withRole(spec, "control-plane").filter(({ name }) => hosts[name]?.cluster);
  const master = hosts[masters[0]?.name ?? ""];
  // An installer's host may have the only one.
  const holders = present(
    [...masters, ...spec.nodes.filter(({ roles }) => roles.length === 0)].map(({ name }) => hosts[name]),
  );
  const [credentials] = present(holders.map((host) => adminCredentials(host, master?.cluster)));
  if (!master || !credentials) return "";
  const endpoint = declared || joinHostPort(masters[0]?.address ?? "", apiPortOf(master));
  const { ca, cert, key } = credentials;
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
