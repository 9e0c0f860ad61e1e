import { readFile } from "node:fs/promises";
import { cached } from "./cache.ts";
import { copyDisk } from "./disk.ts";
import type { Host, Software } from "./host.ts";
import type { Kind } from "./kinds/kind.ts";
import { release, type Release } from "./release.ts";
import { Site } from "./site.ts";
import { system } from "./system.ts";
import { waitFor } from "./wait.ts";

async function importImages(host: Host, { images }: Release) {
  await waitFor(`containerd on ${host.name}`, () => host.run("ctr version"));
  await host.run("ctr -n k8s.io images import -", { input: await readFile(images) });
}

/** A disk whose containerd knows the images, so that no host has to import them. */
function diskWithImages(wanted: Release, layers: string[]) {
  return cached(`images-${wanted.version}`, [wanted.images], async (folder) => {
    const site = new Site("images");
    await site.create();
    await site.install([{ name: "importer", address: "198.18.1.1", software: { layers } }]);
    const [host] = site.hosts;
    await host.powerOn();
    await importImages(host, wanted);
    await host.powerOff();
    await copyDisk(host.disk, folder, { onlyImages: true });
    await site.destroy();
  });
}

/** What blank hosts of a kind have: a node, and a plain host such as a load balancer. */
export async function softwareOf(kind: Kind): Promise<{ node: Software; plain: Software; release: Release }> {
  const { root } = await system();
  const wanted = await release(kind.versions);
  const extra = kind.layer ? [await kind.layer()] : [];
  const disk = await diskWithImages(wanted, [wanted.layer, root]);
  const plain = { layers: [...extra, root] };
  const node = kind.programs
    ? { layers: [await kind.programs(wanted), ...plain.layers], disk, reinstalled: plain }
    : { layers: [...extra, wanted.layer, root], disk };
  return { node, plain, release: wanted };
}

/** Upgrades a host's packages and images to the Kubernetes on PATH, restarting nothing. Returns that version. */
export async function installCurrentRelease(host: Host) {
  const current = await release();
  await importImages(host, current);
  for (const path of ["/usr/bin/kubeadm", "/usr/bin/kubelet", "/usr/bin/kubectl"]) {
    await host.run(`install /dev/stdin ${path}`, { input: await readFile(current.layer + path) });
  }
  return current.version;
}
