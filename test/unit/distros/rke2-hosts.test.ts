import { describe, expect, test } from "vitest";
import { CONFIG, DATA, Rke2Cluster } from "../support/rke2-cluster.ts";

describe("a server's etcd", () => {
  const ETCD_CONFIG = `${DATA}/server/db/etcd/config`;
  const flagsOf = (cluster) => cluster.facts().hosts.s1.components.etcd.flags;

  test("has the listeners that RKE2 gave it, and none of the settings of a first start or a reset", () => {
    const listeners = {
      "listen-client-urls": "https://[::1]:2379,https://[fd00::2379]:2379",
      "listen-client-http-urls": "https://[::1]:2382",
      "listen-metrics-urls": "http://[::1]:2381",
    };
    const written = {
      ...listeners,
      "advertise-client-urls": "https://[fd00::2379]:2379",
      "initial-advertise-peer-urls": "https://[fd00::9]:2380",
      "force-new-cluster": true,
    };
    const flags = flagsOf(new Rke2Cluster().write("s1", { [ETCD_CONFIG]: JSON.stringify(written) }));
    expect(flags).toMatchObject({ ...listeners, "initial-advertise-peer-urls": "https://[fd00::2379]:2380" });
    expect(flags).not.toHaveProperty("force-new-cluster");
  });

  test("is on the loopback address of the first service range, if that file is gone", () => {
    const cluster = new Rke2Cluster().write("s1", { [`${CONFIG}.d/z.yaml`]: "service-cidr: fd01::/112,10.9.0.0/16" });
    delete cluster.machines.s1.files[ETCD_CONFIG];
    expect(flagsOf(cluster)["listen-client-urls"]).toBe("https://[::1]:2379");
  });
});
