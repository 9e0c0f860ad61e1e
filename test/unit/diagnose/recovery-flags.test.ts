import { describe, expect, test } from "vitest";
import { dropFlag, isSwitchedOn } from "../../../provider/formats/flags.ts";
import { joinMember } from "../../../provider/operations/etcd/join-member.ts";
import { updateHost } from "../../../provider/operations/host/update-host.ts";
import { Cluster } from "../support/cluster.ts";
import { FILE_STYLES } from "../support/file-styles.ts";
import { ETCD_MANIFEST } from "../support/kubeadm-files.ts";
import { faultsOf, planned } from "../support/plans.ts";

const FLAG = "force-new-cluster";

// What stands between « and » was left by the repair.
const FORMS = [
  "command:\n- etcd\n«- --force-new-cluster\n»- --name=a\n",
  "command:\n- etcd\n«- '--force-new-cluster=true' # for now\n»- --name=a\n",
  "command:\n- etcd\n«- -force-new-cluster # for now\n»- --name=a\n",
  'command: ["etcd",« "--force-new-cluster",» "--name=a"]\n',
  'env:\n«- name: ETCD_FORCE_NEW_CLUSTER\n  value: "true"\n»- name: A\n',
  'env:\n«- value: "1"\n  name: ETCD_FORCE_NEW_CLUSTER\n»- name: A\n',
  "ExecStart=/usr/bin/etcd« --force-new-cluster» --name=a\n",
  "ExecStart=/usr/bin/etcd \\\n « --force-new-cluster=1» \\\n  --name=a\n",
  '[Service]\n«Environment="ETCD_FORCE_NEW_CLUSTER=true"\n»User=etcd\n',
  'ETCD_NAME=a\n«ETCD_FORCE_NEW_CLUSTER="True"\n»ETCD_DATA_DIR=/a\n',
  "name: a\n«force-new-cluster: true\n»data-dir: /a\n",
];

describe.each(FILE_STYLES)("with %s", (_, styled) => {
  test.each(FORMS)("the flag is found and taken out of %j", (form) => {
    const [before, after] = [form.replace(/[«»]/g, ""), form.replace(/«.*»/s, "")].map(styled);
    expect([before, after].map((text) => isSwitchedOn(text, FLAG))).toEqual([true, false]);
    expect(dropFlag(before, FLAG)).toBe(after);
  });
});

test.each([
  "- --force-new-cluster=false\n",
  "# - --force-new-cluster\n",
  "- --name=a # no --force-new-cluster\n",
  'ETCD_FORCE_NEW_CLUSTER="false"\n',
  "ETCD_FORCE_NEW_CLUSTER=\n",
  "force-new-cluster: false\n",
  '- name: ETCD_FORCE_NEW_CLUSTER\n  value: "false"\n',
])("%j leaves it off", (text) => {
  expect(isSwitchedOn(text, FLAG)).toBe(false);
});

function revived(edit) {
  const cluster = new Cluster({ masters: 1 }).add("master2", "10.0.1.2").add("master3", "10.0.1.3");
  const clean = cluster.read("master1", ETCD_MANIFEST);
  return { clean, cluster: cluster.write("master1", { [ETCD_MANIFEST]: edit(clean) }) };
}

test("a survivor loses the flag before anyone joins it", () => {
  const { cluster, clean } = revived((text) => text.replace("    - etcd\n", `$&    - --${FLAG}\n`));
  const plan = cluster.plan();
  expect(faultsOf(plan).join()).toContain(`master1: ${ETCD_MANIFEST} has --${FLAG}`);
  expect(planned(cluster, plan, "master1", ETCD_MANIFEST)).toBe(clean);
  const order = plan.stages
    .flat()
    .filter(({ operation, edits }) => operation === joinMember || edits?.some(({ path }) => path === ETCD_MANIFEST));
  expect(order.map(({ operation }) => operation)).toEqual([updateHost, joinMember, joinMember]);
});

test("a form that cannot be taken out is refused", () => {
  const env = '    env: [{name: ETCD_FORCE_NEW_CLUSTER, value: "true"}]\n';
  const { cluster } = revived((text) => text.replace("    image:", `${env}$&`));
  expect(cluster.plan().refusals).toMatchObject([{ node: "master1", found: expect.stringContaining(ETCD_MANIFEST) }]);
});
