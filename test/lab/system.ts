import { join } from "node:path";
import { cached, source } from "./cache.ts";
import { debianRoot } from "./debian.ts";
import { lines, writeTree } from "./files.ts";
import { bash, run } from "./process.ts";

export const IMAGE_REPOSITORY = "lab.local";
/** Has a shell, and sleeps unless told otherwise. */
export const SHELL_IMAGE = `${IMAGE_REPOSITORY}/busybox:lab`;

// These would reach for the machine's kernel, or wake up in the middle of a test.
const MASKED_UNITS = `getty@tty1.service console-getty.service systemd-sysctl.service systemd-modules-load.service
  systemd-binfmt.service systemd-logind.service systemd-pstore.service systemd-journald-audit.socket modprobe@.service
  sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount sys-fs-fuse-connections.mount
  dev-hugepages.mount proc-sys-fs-binfmt_misc.automount e2scrub_reap.service timers.target`.split(/\s+/);

const FILES = {
  "etc/resolv.conf": lines("nameserver 127.0.0.1"),
  "etc/sudoers.d/ops": lines("ops ALL=(ALL) NOPASSWD: ALL"),
  "etc/systemd/journald.conf.d/lab.conf": lines("[Journal]", "ReadKMsg=no", "Audit=", "SystemMaxFileSize=8M"),
  "etc/systemd/system/containerd.service.d/lab.conf": lines(
    "[Service]",
    "ExecStartPre=",
    "LimitNOFILE=4096",
    "OOMScoreAdjust=0",
  ),
  "etc/containerd/config.toml": lines(
    "version = 2",
    `[plugins."io.containerd.grpc.v1.cri"]`,
    `  sandbox_image = "${SHELL_IMAGE}"`,
    "  restrict_oom_score_adj = true",
    "  disable_hugetlb_controller = true",
    "  disable_apparmor = true",
    `[plugins."io.containerd.grpc.v1.cri".cni]`,
    `  bin_dir = "/usr/lib/cni"`,
  ),
};

const FURNISH = `
  useradd --create-home --shell /bin/bash --password '*' ops
  key=$(cat)
  for user in root ops; do
    home=$(getent passwd $user | cut -d: -f6)
    install -d -m 700 -o $user -g $user $home/.ssh
    echo "$key" >$home/.ssh/authorized_keys
    chown $user: $home/.ssh/authorized_keys
  done
  chmod 440 /etc/sudoers.d/ops
  rm -f /etc/ssh/ssh_host_* /etc/haproxy/haproxy.cfg /var/lib/dbus/machine-id
  rm -f /etc/systemd/system/multi-user.target.wants/{haproxy,keepalived,containerd}.service
  # Without logind, this module would delay every login.
  sed -i /pam_systemd/d /etc/pam.d/common-session
  for unit in "$@"; do ln -sf /dev/null "/etc/systemd/system/$unit"; done`;

/** The layer at the bottom of every host, and the SSH identity that it admits as root and as ops. */
export async function system() {
  const debian = await debianRoot();
  const parts = (folder: string) => ({ root: join(folder, "root"), identity: join(folder, "id_ed25519") });
  return parts(
    await cached("system", [debian, source("system.ts")], async (folder) => {
      const { root, identity } = parts(folder);
      await run(["cp", "-a", debian, root]);
      await writeTree(root, FILES);
      await run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", identity]);
      const input = await run(["ssh-keygen", "-y", "-f", identity]);
      await run(["chroot", root, ...bash(FURNISH, ...MASKED_UNITS)], { input });
    }),
  );
}
