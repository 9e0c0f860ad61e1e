// The lab's kubeasz files on the paper cluster, whose etcd and API stand in for theirs.
import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { authorityIn } from "../../../provider/formats/certificate.ts";
import { afterAll, beforeAll } from "vitest";
import { interpretHost } from "../../../provider/analyze/host/interpret.ts";
import { DISTROS } from "../../../provider/distros/index.ts";
import { hashOf } from "../../../provider/formats/text.ts";
import { issueCertificates, issued } from "../../lab/kinds/kubeasz/credentials.ts";
import { deployFiles } from "../../lab/kinds/kubeasz/deploy-files.ts";
import { etcdFiles, masterFiles, nodeFiles } from "../../lab/kinds/kubeasz/node-files.ts";
import { BIN, CLUSTER_FOLDER, UNITS } from "../../lab/kinds/kubeasz/plan.ts";
import { Cluster } from "./cluster.ts";

const root = join(tmpdir(), `kubemend-unit-${randomUUID()}`);
export const MASTERS = [1, 2, 3].map((n) => ({ name: `master${n}`, address: `10.0.1.${n}`, root }));
const BARE = { "/etc/hosts": "127.0.0.1 localhost\n" };
const PROGRAMS = ["etcd", "kubelet", "kube-apiserver", "containerd-bin/containerd"].map((name) => `${BIN}/${name}`);
export const urlsOf = (hosts) => hosts.map(({ address }) => `https://${address}:2379`).join();

function layoutOf(masters) {
  const roles = { deploy: masters[0], members: masters, masters, nodes: masters, workers: [] };
  return { ...roles, nameOf: ({ name }) => name, etcdEndpoints: urlsOf(masters) };
}

/** Each test file calls this, since the files share this module and so would miss a hook at its top. */
export function useKubeaszCertificates() {
  beforeAll(() => {
    mkdirSync(root, { mode: 0o700 });
    return issueCertificates(layoutOf(MASTERS));
  }, 120_000);
  afterAll(() => rmSync(root, { recursive: true }));
}

function hostWith(paper, contents) {
  const files = Object.entries(contents).map(([path, content]) => [
    path,
    { content, hash: hashOf(content), mode: "644", owner: "0:0" },
  ]);
  const units = Object.keys(contents)
    .filter((path) => path.startsWith(`${UNITS}/`))
    .map((path) => [
      /([^/]+)\.service/.exec(path)[1],
      { active: true, enabled: true, files: [path], environmentFiles: [] },
    ]);
  return interpretHost(
    paper.name,
    { ...paper, files: Object.fromEntries(files), units: Object.fromEntries(units) },
    DISTROS,
  );
}

/** The first master is the deploy host. A host without etcd data is bare. */
export function kubeaszCluster(count, change) {
  const layout = layoutOf(MASTERS.slice(0, count));
  const papers = change(new Cluster({ masters: count, workers: 0, balancer: false }));
  const filesOf = (host) => ({
    ...(host === layout.deploy && {
      ...deployFiles(layout),
      [`${CLUSTER_FOLDER}/ssl/ca.pem`]: issued(layout, "ca.pem"),
    }),
    ...nodeFiles(layout, host),
    ...etcdFiles(layout, host),
    ...masterFiles(layout, host),
  });
  const all = Object.values(papers.observed().hosts).map((paper) =>
    hostWith(paper, paper.etcdData ? filesOf(MASTERS.find(({ name }) => name === paper.name)) : BARE),
  );
  const programs = [...PROGRAMS, `${UNITS}/containerd.service`].map((path) => ({ path, mode: "755", bytes: 1 }));
  const hosts = Object.fromEntries(all.map((host) => [host.name, host]));
  const installed = Object.fromEntries(all.map(({ name, etcdData }) => [name, { files: etcdData ? programs : [] }]));
  const keyHolders = { [authorityIn(issued(layout, "ca.pem"))]: ["master1", "master2"] };
  return { cluster: papers, observed: { hosts, installed, keyHolders } };
}
