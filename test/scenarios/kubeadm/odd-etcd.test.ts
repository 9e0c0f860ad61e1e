import { join } from "node:path";
import { expect } from "vitest";
import type { Lab } from "../../lab/lab.ts";
import { run } from "../../lab/process.ts";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA, expectData, expectWorking, writeData } from "../../support/checks.ts";
import { moveEveryHost } from "../../support/incidents.ts";
import { memberIds, savedByRuns } from "../../support/inspect.ts";
import type { Operator } from "../../support/operator.ts";
import {
  about,
  acceptDataLoss,
  expectFailure,
  expectRepair,
  expectSaid,
  expectUntouched,
} from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";
import { overSlowLink, whileStarved } from "../../support/slowness.ts";
import { manifestOf, moveDataByHostPath, moveLogApart, setFlags } from "../../support/static-pods.ts";

/** A slow `up` on starved masters changes no process and no file but its own notes. */
function expectLeftAlone(lab: Lab, operator: Operator, judge: (result) => void) {
  const up = () => whileStarved(lab.masters, () => overSlowLink(operator, () => operator.try.up()));
  return expectUntouched(lab.hosts, () => up().then(judge), { except: "kubemend" });
}

scenario(
  "a healthy cluster with unusual etcd settings is left alone over a slow link, with its processors starved",
  { kind: "ha", power: "off", main: true, series: "odd" },
  async ({ lab, operator }) => {
    const [m1, m2, m3] = ["m1", "m2", "m3"].map((name) => lab.host(name));
    await moveDataByHostPath(m1);
    await setFlags(m1, "etcd", { "listen-client-http-urls": "https://127.0.0.1:2382" });
    await moveLogApart(m2, "/var/lib/etcd");
    await m3.run("mv /var/lib/etcd /srv/etcd; ln -s /srv/etcd /var/lib/etcd");
    await lab.powerOnAll();
    await lab.waitUntilWorking();
    await operator.adopt(lab.hosts);

    await expectLeftAlone(lab, operator, (result) =>
      expectSaid(result, "The cluster is healthy.", "The cluster works."),
    );

    // The API servers' user may do everything, and the members' own users nothing.
    for (const user of ["root", "kube-apiserver-etcd-client", "kube-etcd-healthcheck-client"]) {
      await lab.etcdctl(["user", "add", user, "--no-password"], { on: m1 });
      await lab.etcdctl(["user", "grant-role", user, "root"], { on: m1 });
    }
    await lab.etcdctl(["auth", "enable"], { on: m1 });
    await expectLeftAlone(lab, operator, (result) => expectFailure(result, about("m2", 'auth enable.*user "m2"')));
    await lab.etcdctl(["auth", "disable"], { on: m1 });
  },
);

scenario(
  "over that link, a wiped master and then a move of every address are repaired",
  { kind: "ha", series: "odd" },
  async ({ lab, newOperator }) => {
    const operator = newOperator();
    const data = await writeData(lab);
    const repair = () => overSlowLink(operator, () => operator.up());
    await lab.host("m3").wipe();
    await operator.adopt(lab.hosts);
    expectSaid(await repair(), "remove the dead etcd member m3", "The cluster works.");

    const before = await memberIds(lab);
    await moveEveryHost(lab);
    operator.declareAll();
    expectSaid(await repair(), "The cluster works.");
    await expectWorking(lab, data);
    expect(await memberIds(lab)).toEqual(before);
    await operator.expectSettled();
  },
);

scenario(
  "an etcd with no TLS, on IPv6 loopback and at its default peer URL is healthy, and is restored where its data is",
  { kind: "lone", power: "off" },
  async ({ lab, operator }) => {
    const m1 = lab.host("m1");
    const url = "http://[::1]:2379";
    const etcdctl = (...args: string[]) => run(m1.inNetwork(["etcdctl", `--endpoints=${url}`, ...args]));
    const without = (...names: string[]) => Object.fromEntries(names.map((name) => [name, undefined]));
    const tls = ["cert-file", "key-file", "trusted-ca-file", "client-cert-auth"];
    await moveDataByHostPath(m1);
    await moveLogApart(m1, "/data/etcd");
    await setFlags(m1, "etcd", {
      ...without(...tls, ...tls.map((flag) => `peer-${flag}`)),
      ...without("initial-advertise-peer-urls", "listen-peer-urls", "initial-cluster"),
      "listen-client-urls": url,
      "advertise-client-urls": url,
    });
    await setFlags(m1, "kube-apiserver", {
      ...without("etcd-cafile", "etcd-certfile", "etcd-keyfile"),
      "etcd-servers": url,
    });
    await lab.powerOnAll();
    await lab.waitUntilWorking();
    await etcdctl(
      "member",
      "update",
      (await etcdctl("member", "list")).split(",")[0],
      "--peer-urls=http://localhost:2380",
    );
    await operator.adopt(lab.hosts);
    await expectLeftAlone(lab, operator, (result) =>
      expectSaid(result, "The cluster is healthy.", "The cluster works."),
    );

    const saved = await writeData(lab);
    await etcdctl("snapshot", "save", join(operator.folder, "saved.db"));
    await etcdctl("put", "unsaved", "yes");
    operator.edit((config) => (config["kubemend:restore"] = { file: "saved.db" }));
    await acceptDataLoss(operator, "discards everything");
    await operator.up();
    await expectData(lab, saved, m1);
    expect(await etcdctl("get", "unsaved")).toBe("");
  },
);

scenario(
  "a member without its manifest keeps its id, one with a damaged database rejoins, and a flag left by hand evicts nobody",
  { kind: "ha", power: "off" },
  async ({ lab, operator }) => {
    const [m1, m2, m3] = ["m1", "m2", "m3"].map((name) => lab.host(name));
    await m2.run(`rm ${manifestOf("etcd")}`);
    await m3.run("yes | head -c 2M >/var/lib/etcd/member/snap/db || true");
    await lab.powerOnAll();
    await operator.adopt(lab.hosts);
    const repair = await expectRepair(lab, operator, BUILT_IN_DATA);
    expectSaid(repair, "m2 has its etcd data, but no manifest", "m3 has damaged etcd data", "dead etcd member m3");
    expect(repair.output).not.toContain("dead etcd member m2");
    expect(await savedByRuns([m2], "etcd-set-aside*")).toEqual([]);

    await Promise.all([m1.powerOff(), m2.wipe(), m3.wipe()]);
    await setFlags(m1, "etcd", { "force-new-cluster": "true" });
    await m1.powerOn();
    await waitFor("the forced cluster", () => lab.expectApiServerReady(m1));
    operator.declareAll();
    expectSaid(await operator.up(), "force-new-cluster");
    await m1.reboot();
    await expectWorking(lab, BUILT_IN_DATA);
  },
);
