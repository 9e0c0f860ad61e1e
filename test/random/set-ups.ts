// Ways to set up a cluster that are odd, but legal.
import type { Host } from "../lab/host.ts";
import type { Kind } from "../lab/kinds/kind.ts";
import { MEMBER } from "../support/faults.ts";
import { manifestOf, moveDataByHostPath, moveLogApart } from "../support/static-pods.ts";

export interface SetUp {
  name: string;
  fits?: (kind: Kind) => boolean;
  /** Each is applied before the first boot. */
  onMembers?: (host: Host) => Promise<unknown>;
  onHosts?: (host: Host) => Promise<unknown>;
  /** Where etcd then has its `member` folder, and its log. */
  member?: string;
  log?: string;
  user?: string;
}

export const hasEtcdPods = ({ layout }: Kind) => layout.etcd === manifestOf("etcd");

const sshd = (setting: string) => (host: Host) => host.run(`sed -i '1i ${setting}' /etc/ssh/sshd_config`);

/** KubeKey's hosts would ask for a password. */
const ADMIT_OPS = `install -o ops -m 600 /root/.ssh/authorized_keys /home/ops/.ssh
  echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops`;

export const SET_UPS: SetUp[] = [
  { name: "as installed" },
  { name: "data moved by hostPath", fits: hasEtcdPods, onMembers: moveDataByHostPath, member: "/data/etcd/member" },
  { name: "log apart", fits: hasEtcdPods, onMembers: (host) => moveLogApart(host, "/var/lib/etcd"), log: "/fast/wal" },
  { name: "data behind a link", onMembers: (host) => host.run("mv /var/lib/etcd /srv; ln -s /srv/etcd /var/lib/etcd") },
  { name: "no forwarding in sshd", onHosts: sshd("AllowTcpForwarding no") },
  { name: "a shell that talks", onHosts: (host) => host.run("sed -i '1i echo Authorised use only' /root/.bashrc") },
  { name: "a sudo user", user: "ops", onHosts: (host) => host.run(ADMIT_OPS) },
];

export const foldersOf = ({ member = MEMBER, log = `${member}/wal` }: SetUp) => ({ member, log });
