import { expect, test } from "vitest";
import { readStaticPod } from "../../../provider/formats/static-pod.ts";
import { FILE_STYLES } from "../support/file-styles.ts";

const MANIFEST = `kind: Pod
metadata: {name: etcd}
spec:
  containers:
  - image: etcd:3.4
    command: [etcd]
    args: [--snapshot-count, 10000]
  volumes:
  - hostPath: {path: /var/lib/etcd/, type: Directory}
  - emptyDir: {}
`;

test.each([...FILE_STYLES, ["document markers around it", (text) => `---\n${text}---\n`]])(
  "a manifest with %s is read",
  (_, styled) => {
    expect(readStaticPod(styled(MANIFEST))).toEqual({
      name: "etcd",
      image: "etcd:3.4",
      command: ["etcd", "--snapshot-count", "10000"],
      environment: {},
      hostPaths: {},
      mounts: [{ path: "/var/lib/etcd", type: "Directory" }],
    });
  },
);

test.each(["", "notes", "kind: ConfigMap", "kind: [Pod", "kind: *nowhere"])("%j is no pod", (content) => {
  expect(readStaticPod(content)).toBeUndefined();
});
