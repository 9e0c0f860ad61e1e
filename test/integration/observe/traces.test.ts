import { expect, test } from "vitest";
import { kubeadm } from "../../../provider/distros/kubeadm.ts";
import { readTraces, tracesScript } from "../../../provider/observe/chain.ts";
import { sandboxHost } from "../support/sandbox-host.ts";

const sandbox = await sandboxHost();
const SETTINGS = "/mnt/etc/kubelet.yaml";
const COMPLAINT = "E0101 10:00:00.000000 running with swap on is not supported";
const host = {
  layout: kubeadm,
  units: {},
  files: {},
  components: { kubelet: { unit: "kubelet", flags: {}, files: [SETTINGS] } },
};

// Stand-ins for systemd, whose kubelet has ended, and for a journal that holds one line.
const SYSTEMD = `
  echo 'echo ActiveState=failed' >/mnt/.bin/systemctl
  cat >/mnt/.bin/journalctl <<'END'
for since; do :; done
[ "$(date -d "$since" +%s)" -gt "$(stat -c %Y /mnt/journal)" ] || cat /mnt/journal
END
  chmod +x /mnt/.bin/*`;

test.each([
  ["counts while nothing has changed", "", [COMPLAINT]],
  ["counts after another file has changed", "touch /etc/motd", [COMPLAINT]],
  ["is passed over once its settings have changed", `touch ${SETTINGS}`, []],
  ["is passed over once fstab has changed", "touch /etc/fstab", []],
])("the last error of a kubelet %s", async (_, change, errors) => {
  await sandbox.reset(`
    mount -t tmpfs none /etc; touch /etc/fstab ${SETTINGS}
    ${SYSTEMD}
    sleep 1.1; echo '${COMPLAINT}' >/mnt/journal
    ${change}`);
  const output = await sandbox.pool.connection().run(tracesScript(host, ["kubelet"]));
  expect(readTraces(output).kubelet.errors).toEqual(errors);
});

test.each([
  ["counts", "", [COMPLAINT]],
  ["is passed over once its settings have changed", `touch ${SETTINGS}`, []],
])("the last error of a kubelet that starts again while it is read %s", async (_, change, errors) => {
  await sandbox.reset(`
    mount -t tmpfs none /etc; touch /etc/fstab ${SETTINGS}
    ${SYSTEMD}
    echo 'sleep 1.1; sleep 3 >/dev/null 2>&1 & echo ActiveState=active; echo MainPID=$!' >/mnt/.bin/systemctl
    sleep 1.1; echo '${COMPLAINT}' >/mnt/journal
    ${change}`);
  const output = await sandbox.pool.connection().run(tracesScript(host, ["kubelet"]));
  expect(readTraces(output).kubelet).toEqual({ stopped: false, age: 0, errors });
});
