import { expect, test } from "vitest";
import { readUnit } from "../../../provider/formats/unit.ts";
import { FILE_STYLES } from "../support/file-styles.ts";

const UNIT = '[Service]\nEnvironment="NAME=unit" "MORE=--a=1 --b"\nExecStart=/bin/false\n';
const DROP_IN = `[Service]
ExecStart=
ExecStart=/usr/bin/etcd \\
# --old=1 \\
  --name="\${NAME}" \\
  $MORE $UNSET
`;

test.each(FILE_STYLES)("with %s, a drop-in overrides the unit and an environment file both", (_, styled) => {
  const { command } = readUnit([styled(UNIT), styled(DROP_IN)], [styled('NAME="etcd-1"\n; NAME=off\n')]);
  expect(command).toEqual(["/usr/bin/etcd", "--name=etcd-1", "--a=1", "--b"]);
});
