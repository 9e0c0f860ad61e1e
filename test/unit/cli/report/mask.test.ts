import { expect, test } from "vitest";
import { maskFile, maskSentence } from "../../../../provider/report/mask.ts";

const masked = (text, path = "/etc/app.conf") => maskFile(path, text);

// Each secret has "hunter" in every one of its parts, and 10.0.1.5 has to stay.
test.each([
  "client-key-data: hunter\nserver: https://10.0.1.5:6443",
  '{"server": "10.0.1.5", "token": "hunter\\" hunter", "user": "a"}',
  '{"password":"hunter","host":"10.0.1.5"}',
  '"password":\n  "hunter"\nhost: 10.0.1.5',
  "token: hunter hunter # hunter\nnode-ip: 10.0.1.5",
  "password: |\n  hunter\n\n  hunter\nhost: 10.0.1.5",
  "password: 'hunter''s\n  hunter'\nhost: 10.0.1.5",
  "keys:\n- name: one\n  secret: hunter\nhost: 10.0.1.5",
  "- {name: a, password: hunter, hunter, address: 10.0.1.5}",
  '- {name: a, password: "hunter, b: hunter}", address: 10.0.1.5}',
  "- {address: 10.0.1.5, password: hunter}hunter}",
  "m1 ansible_ssh_pass='hunter hunter' ansible_host=10.0.1.5 ansible_become_password=hunter",
  "10.0.1.5 ansible_password=hunter\\ hunter",
  "providers=[{'url': 'ldap://10.0.1.5', 'bindPassword': 'hunter', 'clientSecret': 'hunter'}]",
  "users={'name': '10.0.1.5', 'hash': '$apr1$hunter$hunterhunter'}",
  "openshift_master_htpasswd_users={'admin': 'hunter'}\n10.0.1.5",
  "  auth_pass hunter\n  unicast_src_ip 10.0.1.5",
  "authentication { auth_type PASS auth_pass hunter } 10.0.1.5",
  "  stats auth admin:hunter\n  bind 10.0.1.5:80",
  "  user a insecure-password hunter\n10.0.1.5",
  'Environment="HTTP_PROXY=http://hunter:hun@ter/hunter@10.0.1.5:3128"',
  "https_proxy=me:hunter@10.0.1.5:3128",
  "datastore-endpoint: mysql://root:hunter@tcp(10.0.1.5:3306)/k",
  "url = https://10.0.1.5/hook?access_token=hunter",
  'Environment="DB_PASSWORD=hunter hunter" "HOST=10.0.1.5"',
  'ARGS="--token=hunter --server=10.0.1.5"',
  "ExecStart=/bin/a \\\n  --token=hunter \\\n  --server=10.0.1.5",
  "- --password=hunter hunter\n- 10.0.1.5",
  "ExecStart=/bin/a --token hunter --server 10.0.1.5 --password=hunter",
  "- --token\n- hunter\n- 10.0.1.5",
  "- name: bgp_peerpass\n  value: hunter\n- name: address\n  value: 10.0.1.5",
  "- name: API_TOKEN\n  value: >\n    hunter\n- name: address\n  value: 10.0.1.5",
  "value: 10.0.1.5:65000:hunter:false",
  "//10.0.1.5/share /mnt cifs user=a,password=hunter 0 0",
  "curl -u me:hunter -H 'Authorization: Bearer hunter' \\\n  10.0.1.5",
  "# the old password: hunter\n10.0.1.5",
  "join 10.0.1.5 hunter.0123456789abcdef",
  "10.0.1.5\n-----BEGIN RSA PRIVATE KEY-----\nhunter\n-----END RSA PRIVATE KEY-----\n",
  "10.0.1.5\n-----BEGIN OPENSSH PRIVATE KEY-----\nhunter\n",
  "10.0.1.5 hunter0123456789abcdef0123456789abcdef",
  "<host>10.0.1.5</host><password>hunter</password>",
  "password: /hunter/hunter\n10.0.1.5",
])("masks %j", (text) => {
  expect(masked(text)).not.toContain("hunter");
  expect(masked(text)).toContain("10.0.1.5");
});

test("of a file that is named like a secret, only the addresses show", () => {
  expect(masked("10.0.1.5:5432:db:me:hunter\nhunter\n", "/root/.pgpass")).toBe("10.0.1.5 ********\n********\n");
});

test.each([
  "    - --tls-private-key-file=/etc/kubernetes/pki/apiserver.key",
  "    - --enable-bootstrap-token-auth=true\n    - --authorization-mode=Node,RBAC",
  "    client-key: /var/lib/kubelet/pki/kubelet-client-current.pem",
  "  --anonymous-auth=false \\\n  --key-file=/etc/ssl/etcd-key.pem \\\n  --name=a",
  "    image: images.test/etcd:v1",
  "    proxy_pass 10.0.1.5:6443;",
])("leaves %j", (text) => {
  expect(masked(text)).toBe(text);
});

test("the plan's words lose their secrets, and keep their sense", () => {
  expect(maskSentence("[nodes] a ansible_ssh_pass=hunter, server https://a:hunter@b")).not.toContain("hunter");
  const sentence = "secret/kube-system/etcd-token: 10.0.1.5 => 10.0.2.5; clear the node password that it has";
  expect(maskSentence(sentence)).toBe(sentence);
});

test.each(["a", "a ", " ", "-", "a:", "a=", '"', "\n", "://", "key=", "key ", "{key: a, "])(
  "copes with a long run of %j",
  (unit) => {
    expect(masked(`${unit.repeat(200_000 / unit.length)}\npassword: hunter`)).not.toContain("hunter");
  },
);
