// Breaks a real cluster twice, and repairs it with pulumi up.
import { nameOfData } from "./lab/data.ts";
import { startLab } from "./lab/lab.ts";
import { expectWorking, writeData } from "./support/checks.ts";
import { moveEveryHost } from "./support/incidents.ts";
import { Log } from "./support/log.ts";
import { Operator } from "./support/operator.ts";

const log = new Log("demo", { echo: true });
const announce = (text: string) => log.line(`\n=== ${text}\n`);

announce("Starting a kubeadm cluster: three masters, a worker and a load balancer");
const lab = await startLab("ha");

async function show(...args: string[]) {
  log.line(`$ kubectl ${args.join(" ")}`);
  log.line(await lab.kubectl(args));
}

async function showCluster(data: string) {
  await show("get", "nodes", "-o=wide");
  await show("get", "configmap", nameOfData(data), "-o=jsonpath={.data}");
}

async function repair(operator: Operator, data: string) {
  await operator.preview();
  await operator.up();
  announce("Checking with kubectl and etcdctl: the members agree, the data is there, and a new pod runs");
  await expectWorking(lab, data);
  await showCluster(data);
}

try {
  const data = await writeData(lab);
  await showCluster(data);

  announce("Adopting the cluster");
  const operator = new Operator(lab, log);
  await operator.adopt(lab.hosts);
  await operator.up();

  announce("Wiping m1, and putting its new host key into the stack file");
  await lab.host("m1").wipe();
  operator.declare("m1");
  await repair(operator, data);

  announce("Cutting the power, booting every host at a new address, and putting those into the stack file");
  await moveEveryHost(lab);
  operator.declareAll();
  await repair(operator, data);

  await operator.expectSettled();
  announce("Repaired twice, and the data is still there");
} finally {
  await lab.stop();
}
