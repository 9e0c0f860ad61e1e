import { ETCD_3_5, ETCD_3_7 } from "../etcd-versions.ts";
import type { Kind } from "./kind.ts";
import { ha } from "./stacked.ts";

/** kubeadm joins the second and third master as learners. */
export const ETCD_KINDS: Kind[] = [
  { ...ha, name: "etcd-3.5", versions: { etcd: ETCD_3_5 } },
  { ...ha, name: "etcd-3.7", versions: { etcd: ETCD_3_7 } },
];
