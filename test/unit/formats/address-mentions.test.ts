import { expect, test } from "vitest";
import { addressesIn, mapAddresses } from "../../../provider/formats/address.ts";

const MAP = { "10.0.1.2": "10.0.2.22", "fd00::2": "fd01::22" };

// `§` is the address where it has to follow. Written out, it has to stay.
const PATHS = [
  "--data-dir=/data/10.0.1.2/etcd --listen-peer-urls=https://§:2380",
  "ETCD_DATA_DIR=/var/lib/etcd_10.0.1.2",
  "  - hostPath:\n      path: /data/10.0.1.2\n",
  "§:/export /mnt/10.0.1.2 nfs addr=§ 0 0",
  "§:/backup/10.0.1.2 /mnt/backup nfs",
  "//§/share/10.0.1.2 /mnt/my\\040disk/10.0.1.2 cifs",
  "/srv/10.0.1.2 §/24(rw)",
  '{"dir":"\\/data\\/10.0.1.2","url":"https:\\/\\/§\\/"}',
  "cd ./10.0.1.2 ~/10.0.1.2 $HOME/10.0.1.2 ${DATA}/10.0.1.2 backups/10.0.1.2 /data//10.0.1.2",
  "/\xE6\x95\xB0\xE6\x8D\xAE10.0.1.2/etcd",
  "http://§/nodes/10.0.1.2?target=§",
  "unix:///run/10.0.1.2/etcd.sock file:///10.0.1.2",
  "--address=/run/10.0.1.2/containerd.sock",
  "dir=%2Fdata%2F10.0.1.2",
  "client-certificate: 10.0.1.2-kubelet.pem",
  "§#backup/10.0.1.2#pvc-1",
];

const NAMES = [
  "node-name: 10.0.1.2\nnode-ip: §",
  `'node-name' :  '10.0.1.2'`,
  '{"hostnameOverride": "10.0.1.2", "bindAddress": "§"}',
  '"{\\"nodeName\\":\\"10.0.1.2\\",\\"ip\\":\\"§\\"}"',
  'Environment="RKE2_NODE_NAME=10.0.1.2"',
  'ETCD_NAME="10.0.1.2"',
  "--name=10.0.1.2 --initial-cluster=10.0.1.2=https://§:2380,b=https://b:2380",
  "etcd --name 10.0.1.2 --node-name \\\n  10.0.1.2",
  "    - --hostname-override\n    - 10.0.1.2\n    - --node-ip\n    - §",
  '["--name", "10.0.1.2", "--bind", "§"]',
  "nodeRegistration:\r\n  name: 10.0.1.2\r\nadvertiseAddress: §\r\n",
  "- name: NODE_NAME\n  value: '10.0.1.2'\n- name: NODE_IP\n  value: §",
  "nodeSelector: {kubernetes.io/hostname: 10.0.1.2}",
  "- key: kubernetes.io/hostname\n  operator: In\n  values:\n  - 10.0.1.1\n  - 10.0.1.2\nserver: §",
  "apiEndpoints:\n  10.0.1.2:\n    advertiseAddress: §",
  "- cluster:\n    server: https://§:6443\n  name: 10.0.1.2\n- context: {cluster: 10.0.1.2, user: 10.0.1.2}\ncurrent-context: 10.0.1.2",
  "§ k8s-master-10.0.1.2 etcd_10.0.1.2 node-1-10.0.1.2",
];

const ADDRESSES = [
  "mysql -uroot -h§ -P3306",
  "redis-cli '-h§'",
  '{"hosts":"a\\n§ db\\t§\\r§"}',
  '{"q":"ip\\u003d§", "r":"\\x20§", "s":"a\\n//§/share"}',
  "next=http%3A%2F%2F§%3A80%2F&a=%2F§&b=root%40§%2C§%20§",
  "server=/cluster.local/§#53\naddress=/a.lan/b.lan/§\n",
  "dns:///§:2379 </dev/tcp/§/22",
  "/dev/disk/by-path/ip-§:3260-iscsi-iqn.2020-01.lan:a-lun-0",
  "10.0.1.1/§ 10.0.1.1-§ §-10.0.1.9 ${HOST:-§} ${HOST-§}",
  "/etc/containerd/certs.d/§:5000/ca.crt /etc/docker/certs.d/§/ca.crt",
  "image: §/library/a\n- name: §:5000/a",
  "server_name §; hostname: §\nadvertised.host.name=§",
  "ssh://root@§/srv PATH=/bin:§",
];

test.each([...PATHS, ...NAMES, ...ADDRESSES])("only the addresses follow, and are found, in %j", (template) => {
  const at = (address) => template.replaceAll("§", address);
  expect(mapAddresses(at("10.0.1.2"), MAP)).toBe(at("10.0.2.22"));
  expect(addressesIn(at("10.0.1.2")).filter((one) => one in MAP)).toHaveLength(template.split("§").length - 1);
});

test.each([
  "/data/fd00::2/etcd /data/[fd00::2] https://[§]:2380",
  "node-name: fd00::2\nnode-ip: §",
  '"a\\n§" -h§ %5B§%5D IP:§',
  "  server a §:16443 check",
  'server a ipv6@§:6443\nserver b "§:6443"',
])("so it is with IPv6 in %j", (template) => {
  expect(mapAddresses(template.replaceAll("§", "fd00::2"), MAP)).toBe(template.replaceAll("§", "fd01::22"));
});

test("an address in a regular expression follows with its escapes, unless the pattern goes on", () => {
  const open = String.raw` 10\.0\.1\.2[0-9] 10\.0\.1\.2\d 10\.0\.1\.2.* 110\.0\.1\.2`;
  expect(mapAddresses(String.raw`~^10\.0\.1\.2$ "(10\\.0\\.1\\.2|a)"${open}`, MAP)).toBe(
    String.raw`~^10\.0\.2\.22$ "(10\\.0\\.2\\.22|a)"${open}`,
  );
});

test.each(["app-h10.0.1.2", "-v10.0.1.2", "--h10.0.1.2", "%2F110.0.1.2", "\\n110.0.1.2"])("%s is left alone", (text) =>
  expect(mapAddresses(text, MAP)).toBe(text),
);
