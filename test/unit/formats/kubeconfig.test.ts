import { describe, expect, test } from "vitest";
import { pemBlocksIn } from "../../../provider/formats/certificate.ts";
import { readKubeconfig, replacePem, setServer } from "../../../provider/formats/kubeconfig.ts";
import { FILE_STYLES } from "../support/file-styles.ts";
import { kubeconfig } from "../support/kubeadm-files.ts";
import { authority, leaf } from "../support/pki.ts";

const twoClusters = (server) => `clusters:
- {name: other, cluster: {server: "https://10.9.9.9:6443"}}
- name: ours
  cluster:
    certificate-authority: /ca.crt
    server: ${server}
contexts: [{name: work, context: {cluster: ours, user: admin}}]
current-context: work
users: [{name: guest, user: {}}, {name: admin, user: {client-certificate: /admin.crt}}]
`;

describe.each(FILE_STYLES)("a kubeconfig with %s", (_, styled) => {
  const content = styled(twoClusters("https://10.0.1.1:6443"));

  test("is read in its current context", () => {
    expect(readKubeconfig(content)).toMatchObject({
      server: "https://10.0.1.1:6443",
      authority: { path: "/ca.crt" },
      certificate: { path: "/admin.crt" },
    });
  });

  test("has only that context's server changed", () => {
    expect(setServer(content, "https://api:443")).toBe(styled(twoClusters("https://api:443")));
  });

  test("has its embedded certificate replaced, and nothing else", () => {
    const ca = authority("kubernetes");
    const [old, next] = [leaf(ca, "/CN=old"), leaf(ca, "/CN=next")];
    const embedding = ({ certificate }) => styled(kubeconfig("https://api", ca, { ...old, certificate }));
    const found = pemBlocksIn(embedding(old)).certificate;
    expect(replacePem(embedding(old), found, next.certificate.trim())).toBe(embedding(next));
  });
});

test("a kubeconfig in JSON has its server changed", () => {
  const json = (server) => JSON.stringify({ clusters: [{ name: "a", cluster: { server } }] });
  expect(setServer(json("https://old"), "https://new")).toBe(json("https://new"));
});

test.each(["clusters: 3", "clusters: []", "clusters: [", "clusters:\n-\n", "clusters: []\ncontexts: {}"])(
  "%j is no kubeconfig",
  (content) => {
    expect(readKubeconfig(content)).toBeUndefined();
  },
);
