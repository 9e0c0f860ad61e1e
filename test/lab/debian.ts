import { join } from "node:path";
import { cached } from "./cache.ts";
import { bash, run } from "./process.ts";

const PACKAGES = `systemd systemd-sysv dbus openssh-server containerd runc containernetworking-plugins busybox-static
  haproxy keepalived iptables iproute2 procps openssl curl sudo conntrack kmod`.split(/\s+/);

async function bootstrap(name: string, variant: string, packages: string[]) {
  const command = ["mmdebstrap", "--quiet", `--variant=${variant}`, `--include=${packages}`, "bookworm"];
  return join(await cached(name, command, (folder) => run([...command, join(folder, "root")])), "root");
}

/** An untouched Debian root with every package that a host needs. */
export const debianRoot = () => bootstrap("debian", "minbase", PACKAGES);

/** A layer with Debian's etcd 3.4 as loose programs in /usr/local/bin. */
export async function looseEtcd() {
  const packages = await bootstrap("debian-etcd", "extract", ["etcd-server", "etcd-client"]);
  const folder = await cached("loose-etcd", [packages], (folder) =>
    run(bash(`install -D -t "$2/root/usr/local/bin" "$1"/usr/bin/{etcd,etcdctl}`, packages, folder)),
  );
  return join(folder, "root");
}
