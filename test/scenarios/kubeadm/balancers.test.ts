import { expect } from "vitest";
import { stringify } from "yaml";
import { quote } from "../../../provider/formats/shell.ts";
import { kubeadm } from "../../../provider/distros/kubeadm.ts";
import { asReader, otherPodsOf } from "../../../provider/analyze/files/pod-readers.ts";
import type { Host } from "../../lab/host.ts";
import { importImage } from "../../lab/kinds/kubekey/image.ts";
import { IMAGE_REPOSITORY } from "../../lab/system.ts";
import { waitFor } from "../../lab/wait.ts";
import { UP } from "../../support/operator.ts";
import { expectSaid, markAbsent } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const IMAGE = `${IMAGE_REPOSITORY}/haproxy:lab`;
const INSIDE = "/usr/local/etc/haproxy";
const HAPROXY = "/etc/haproxy/haproxy.cfg";

// One mounts a folder and the other a file, and neither goes by its program's name.
const PODS = [
  { name: "folder-proxy", port: 7001, file: "/opt/one/haproxy.cfg", path: "/opt/one", mountPath: INSIDE },
  { name: "file-proxy", port: 7002, file: "/opt/two.cfg", path: "/opt/two.cfg", mountPath: `${INSIDE}/haproxy.cfg` },
];
type Pod = (typeof PODS)[number];

const manifestOf = ({ name }: Pod) => `/etc/kubernetes/manifests/${name}.yaml`;
const statistics = (host: Host, { port }: Pod) => host.run(`curl -fsS -m 2 'http://127.0.0.1:${port}/;csv'`);

async function startPod(host: Host, pod: Pod, masters: Host[]) {
  const { name, port, file, path, mountPath } = pod;
  const settings = [
    "global\n  maxconn 100\ndefaults\n  timeout connect 5s\n  timeout client 1m\n  timeout server 1m",
    `listen stats\n  bind 127.0.0.1:${port}\n  mode http\n  stats uri /\nbackend api`,
    ...masters.map((master) => `  server ${master.name} "ipv4@${master.address}:6443"`),
  ];
  await host.writeFile(file, `${settings.join("\n")}\n`);
  const container = { name, image: IMAGE, volumeMounts: [{ name: "settings", mountPath }] };
  const spec = { hostNetwork: true, containers: [container], volumes: [{ name: "settings", hostPath: { path } }] };
  const metadata = { name, namespace: "kube-system" };
  await host.writeFile(manifestOf(pod), stringify({ apiVersion: "v1", kind: "Pod", metadata, spec }));
}

/** Runs the check that a plan would, after replacing the settings as a run does. */
async function check(host: Host, pod: Pod, settings: string) {
  const files = {
    [manifestOf(pod)]: { content: await host.readFile(manifestOf(pod)) },
    [pod.file]: { content: settings },
  };
  const read = { files, units: {}, components: {}, duplicateManifests: [] } as never;
  const { check } = asReader(read, otherPodsOf(read, kubeadm)[0], pod.file);
  await host.run(`cat >${pod.file}.new; mv ${pod.file}.new ${pod.file}`, { input: settings });
  return host.run(`${check!.map(quote).join(" ")} 2>&1`);
}

scenario(
  "a master leaves balancers that list it by name or run as pods, while a kubelet waits for its serving certificate",
  { kind: "ha" },
  async ({ lab, operator }) => {
    const [lb, w1] = [lab.host("lb"), lab.host("w1")];
    await lb.run(String.raw`sed -Ei 's/server (\S+) \S+:6443/server \1 \1:6443/' ${HAPROXY}; systemctl reload haproxy`);
    await importImage(w1, IMAGE, ["/usr/sbin/haproxy"], ["haproxy", "-W", "-db", "-f", `${INSIDE}/haproxy.cfg`]);
    for (const pod of PODS) await startPod(w1, pod, lab.masters);
    await w1.run("echo 'serverTLSBootstrap: true' >>/var/lib/kubelet/config.yaml; systemctl restart kubelet");
    for (const pod of PODS) {
      expect(await waitFor(pod.name, () => statistics(w1, pod), { seconds: 90 })).toContain("api,m3");
      const settings = await w1.readFile(pod.file);
      await expect.soft(check(w1, pod, `${settings}  nonsense\n`)).rejects.toThrow("nonsense");
      await expect.soft(check(w1, pod, settings)).resolves.not.toMatch("ALERT");
    }
    await operator.adopt(lab.hosts);
    markAbsent(operator, "m3");

    let approved: Promise<unknown> | undefined;
    const result = await operator.run(UP, {
      watch: (output) => {
        const request = /w1: its request for a serving certificate is pending.* approve ([\w-]+)`/.exec(output)?.[1];
        if (request) approved ??= lab.kubectl(["certificate", "approve", request]);
      },
    });
    expect(approved).toBeDefined();
    await approved;
    expectSaid(
      result,
      /w1: its kubelet has no valid serving certificate, since the request csr-\S+ is pending/,
      "The cluster works",
    );

    expect(await lb.run(`cat ${HAPROXY} /etc/hosts`)).not.toMatch(/\bm3\b/);
    await lb.run("systemctl restart haproxy");
    for (const pod of PODS)
      expect((await waitFor(pod.name, () => statistics(w1, pod), { seconds: 60 })).match(/(?<=^api,)m\d/gm)).toEqual([
        "m1",
        "m2",
      ]);
  },
);
