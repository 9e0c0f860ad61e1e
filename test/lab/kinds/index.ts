import { NETWORK_KINDS } from "./networks/index.ts";
import { OKD_KINDS } from "./okd/index.ts";
import { RKE2_KINDS } from "./rke2/index.ts";
import { KUBEKEY_KINDS } from "./kubekey/index.ts";
import { KUBEASZ_KINDS } from "./kubeasz/index.ts";
import { KUBESPRAY_KINDS } from "./kubespray/index.ts";
import { ETCD_KINDS } from "./etcd-versions.ts";
import { external } from "./external.ts";
import { ha, lone, old, previous } from "./stacked.ts";

export const KINDS = [
  ha,
  lone,
  external,
  old,
  previous,
  ...ETCD_KINDS,
  ...KUBEASZ_KINDS,
  ...KUBEKEY_KINDS,
  ...KUBESPRAY_KINDS,
  ...RKE2_KINDS,
  ...OKD_KINDS,
  ...NETWORK_KINDS,
];

export function kindNamed(name: string) {
  const kind = KINDS.find((kind) => kind.name === name);
  if (!kind) throw new Error(`There is no kind ${name}, only ${KINDS.map((kind) => kind.name).join(", ")}.`);
  return kind;
}
