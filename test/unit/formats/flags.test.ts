import { describe, expect, test } from "vitest";
import { dropFlag, parseFlags, setFlag } from "../../../provider/formats/flags.ts";
import { FILE_STYLES } from "../support/file-styles.ts";

test("flags are read in all three spellings, and the last one wins", () => {
  expect(parseFlags(["etcd", "--a=1", "--b", "x=y", "--c", "--a=2"])).toEqual({ a: "2", b: "x=y", c: "true" });
});

describe.each(FILE_STYLES)("in a file with %s", (_, styled) => {
  test.each([
    ["- --name=old\n- --name-suffix=old\n", "- --name=new\n- --name-suffix=old\n"],
    ['# - --name=old\n- "--name=old"\n', '# - --name=old\n- "--name=new"\n'],
    ["command:\n  - etcd\n  - --a=1\n", "command:\n  - etcd\n  - --name=new\n  - --a=1\n"],
    [
      "[Service]\nExecStart=/bin/etcd \\\n  --name old \\\n  --a\n",
      "[Service]\nExecStart=/bin/etcd \\\n  --name new \\\n  --a\n",
    ],
    ["[Service]\nExecStart=\nExecStart=/bin/etcd --a\n", "[Service]\nExecStart=\nExecStart=/bin/etcd --name=new --a\n"],
    ['ETCD_NAME="old"\n', 'ETCD_NAME="new"\n'],
    ['ETCD_NAME=""\n', 'ETCD_NAME="new"\n'],
    ['KUBELET_ARGS="--a=1"\n', 'KUBELET_ARGS="--a=1 --name=new"\n'],
    ['KUBELET_ARGS="--a=1 --name=" \n', 'KUBELET_ARGS="--a=1 --name=new" \n'],
    ["KUBELET_ARGS=\n", 'KUBELET_ARGS="--name=new"\n'],
  ])("a flag is set in %j", (before, after) => {
    expect(setFlag(styled(before), "name", "new")).toBe(styled(after));
  });

  test.each([
    ["- etcd\n- --name=old\n- --name-suffix=old\n", "- etcd\n- --name-suffix=old\n"],
    ["- etcd\n- --name\n", "- etcd\n"],
    ["ETCD_A=1\nETCD_NAME=old\n", "ETCD_A=1\n"],
    ['ARGS="--a --name=k=v,l=w --b"\n', 'ARGS="--a --b"\n'],
    ['ARGS="--a --name=old"\n', 'ARGS="--a"\n'],
    ['ExecStart=/bin/kubelet --name="k=v" --b\n', "ExecStart=/bin/kubelet --b\n"],
  ])("a flag is dropped from %j", (before, after) => {
    expect(dropFlag(styled(before), "name")).toBe(styled(after));
  });
});

test("a flag that etcd's environment file lacks is added as a variable", () => {
  expect(setFlag("ETCD_NAME=a\r\n", "initial-cluster-state", "existing")).toBe(
    "ETCD_NAME=a\r\nETCD_INITIAL_CLUSTER_STATE=existing\r\n",
  );
});

test("an item without quotes in a bracketed list ends before the comma or the bracket", () => {
  const list = (first, last) => `command: [etcd, --a=${first}, --b=${last}]\n`;
  expect(setFlag(setFlag(list("1", "2"), "a", "x"), "b", "y")).toBe(list("x", "y"));
  expect(dropFlag(list("1", "2"), "b")).toBe("command: [etcd, --a=1]\n");
});

test("a bare flag at the end of its list does not take the next container for its value", () => {
  expect(dropFlag("- command:\n  - etcd\n  - --name\n- image: b\n", "name")).toBe("- command:\n  - etcd\n- image: b\n");
});

test("a variable is dropped from a unit's line of several", () => {
  expect(dropFlag('Environment="ETCD_NAME=old" "ETCD_A=1"\n', "name")).toBe('Environment= "ETCD_A=1"\n');
});

test("a value that ends in a comma is replaced whole", () => {
  expect(setFlag("ExecStart=/bin/a --b=1,2, --c\n", "b", "3")).toBe("ExecStart=/bin/a --b=3 --c\n");
});
