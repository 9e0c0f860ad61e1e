import { expect } from "vitest";
import type { Lab } from "../lab/lab.ts";
import { waitFor } from "../lab/wait.ts";
import { inNextSubnet, moveEveryHost } from "../support/incidents.ts";
import type { Operator } from "../support/operator.ts";
import { acceptDataLoss } from "../support/outcomes.ts";

export interface Incident {
  name: string;
  kind: string;
  /** Breaks a managed cluster, which may have met this before, and edits its stack. It may return a check for after the repair. */
  cause: (lab: Lab, operator: Operator) => Promise<(() => Promise<unknown>) | void>;
  steps: (keyof typeof STEPS)[];
  /** Only writes that this member acknowledged are promised to survive. */
  survivor?: string;
  /** Where its kills start in the cycle of variants, so that a kind of step meets other ones than elsewhere. */
  shift?: number;
}

/** How each kind of step announces itself. */
export const STEPS = {
  "back-up": "(save a verified|copy etcd's data)",
  "save-ledger": "note on every host",
  "update-host": "\\S+: (change \\d+ file|(re)?start )",
  "update-peer-urls": "(update the etcd peer URLs|wait until etcd)",
  "remove-member": "remove the dead",
  "restore-data-dir": "\\S+: build a new etcd cluster",
  "swap-data-dir": "\\S+: set its etcd data aside and",
  install: "\\S+: set up ",
  "join-member": "\\S+: join etcd",
  "await-api": "\\S+: wait until its API",
  "restore-addons": ".*again as at the last `up`, if lost",
  "restore-nodes": ".*give each Node that was deleted",
  "rewrite-configuration": ".*rewrite the stored configuration",
  "rewrite-objects": ".*objects (in the API )?follow",
  "patch-node": "\\S+: update its Node",
  verify: "prove that",
};

const MOVING: Incident["steps"] = [
  "back-up",
  "save-ledger",
  "update-host",
  "update-peer-urls",
  "await-api",
  "rewrite-configuration",
  "restore-addons",
  "restore-nodes",
  "rewrite-objects",
  "verify",
];

export const WIPED_MASTER: Incident = {
  name: "wiped master",
  kind: "ha",
  async cause(lab, operator) {
    await lab.host("m3").wipe(lab.host("m3").address === "198.18.1.3" ? "198.18.1.33" : "198.18.1.3");
    operator.declare("m3");
  },
  steps: ["back-up", "save-ledger", "update-host", "remove-member", "join-member", "install", "await-api", "verify"],
};

async function bindVolumes(lab: Lab, server: string) {
  const shared = { accessModes: ["ReadWriteMany"], storageClassName: "" };
  const items = ["a", "b", "c", "d"].flatMap((name) =>
    Object.entries({
      PersistentVolume: {
        capacity: { storage: "1Gi" },
        nfs: { server, path: `/${name}` },
        persistentVolumeReclaimPolicy: "Delete",
      },
      PersistentVolumeClaim: { volumeName: name, resources: { requests: { storage: "1Gi" } } },
    }).map(([kind, spec]) => ({ apiVersion: "v1", kind, metadata: { name }, spec: { ...shared, ...spec } })),
  );
  await lab.kubectl(["create", "-f", "-"], { input: JSON.stringify({ apiVersion: "v1", kind: "List", items }) });
  await lab.kubectl(["wait", "pvc", "--all", "--for=jsonpath={.status.phase}=Bound", "--timeout=60s"]);
}

export const INCIDENTS: Incident[] = [
  WIPED_MASTER,
  {
    name: "all addresses",
    kind: "ha",
    async cause(lab, operator) {
      await moveEveryHost(lab);
      operator.declareAll();
    },
    steps: MOVING,
  },
  {
    name: "swap",
    kind: "ha",
    async cause(lab, operator) {
      const [m1, m2, m3] = lab.masters.map(({ address }) => address);
      await lab.powerOffAll();
      await lab.powerOnAll({ m1: m2, m2: m3, m3: m1 });
      operator.declareAll();
    },
    steps: MOVING,
    shift: 4,
  },
  {
    name: "lost quorum",
    kind: "ha",
    async cause(lab, operator) {
      await Promise.all(["m2", "m3"].map((name) => lab.host(name).wipe()));
      operator.declareAll();
      await acceptDataLoss(operator);
    },
    steps: [
      "back-up",
      "save-ledger",
      "restore-data-dir",
      "swap-data-dir",
      "update-host",
      "update-peer-urls",
      "await-api",
      "install",
      "join-member",
      "rewrite-configuration",
      "restore-addons",
      "restore-nodes",
      "patch-node",
      "rewrite-objects",
      "verify",
    ],
    survivor: "m1",
    shift: 14,
  },
  {
    name: "volumes",
    kind: "lone",
    async cause(lab, operator) {
      const [before] = Object.values<string>(operator.config["kubemend:moved"] ?? {});
      const old = before ?? "198.18.3.50";
      const next = inNextSubnet(old);
      if (!before) await bindVolumes(lab, old);
      const describe = () =>
        lab.kubectl([
          "get",
          "pv,pvc",
          "-o=jsonpath={range .items[*]}{.spec.claimRef.uid}{.spec.nfs.server}{.spec.persistentVolumeReclaimPolicy}{.status.phase} {end}",
        ]);
      const bound = await describe();
      operator.edit((config) => (config["kubemend:moved"] = { [old]: next }));
      return () =>
        waitFor("the volumes", async () => expect(await describe()).toBe(bound.replaceAll(old, next)), {
          seconds: 20,
        });
    },
    steps: ["back-up", "save-ledger", "rewrite-objects", "verify"],
    shift: 8,
  },
];
