// A stand-in for the kubelets of all light hosts. For each that has been started it registers the Node and renews its
// Lease, with the host's own certificate and at the server that its settings named then. It also answers their /healthz.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { Agent, createServer, request } from "node:https";
import { join } from "node:path";

const HEARTBEAT = 10_000;
const [folder] = process.argv.slice(2);
const fileOf = (name: string, path: string) => join(folder, name, "upper", path);
const pemOf = (name: string) => readFileSync(fileOf(name, "var/lib/kubelet/pki/kubelet-client-current.pem"));

function apply(agent: Agent, url: string, object: object) {
  const options = { agent, method: "PATCH", headers: { "content-type": "application/apply-patch+yaml" } };
  return new Promise<void>((resolve, reject) => {
    request(`${url}?fieldManager=kubelet&force=true`, { ...options, signal: AbortSignal.timeout(10_000) }, (reply) =>
      reply.resume().statusCode! < 300 ? resolve() : reject(new Error(`${url}: ${reply.statusCode}`)),
    )
      .on("error", reject)
      .end(JSON.stringify(object));
  });
}

async function report(name: string, agent: Agent, settings: string, isNew: boolean) {
  const [server, address] = [/server: (\S+)/, /--node-ip=([\d.]+)/].map((pattern) => pattern.exec(settings)![1]);
  const now = new Date().toISOString();
  if (isNew) {
    const node = { apiVersion: "v1", kind: "Node", metadata: { name } };
    const status = {
      addresses: [{ type: "InternalIP", address }],
      conditions: [{ type: "Ready", status: "True", lastHeartbeatTime: now }],
      daemonEndpoints: { kubeletEndpoint: { Port: 10250 } },
    };
    await apply(agent, `${server}/api/v1/nodes/${name}`, node);
    await apply(agent, `${server}/api/v1/nodes/${name}/status`, { ...node, status });
  }
  await apply(agent, `${server}/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/${name}`, {
    apiVersion: "coordination.k8s.io/v1",
    kind: "Lease",
    metadata: { name },
    spec: { holderIdentity: name, leaseDurationSeconds: 40, renewTime: now.replace("Z", "000Z") },
  });
}

async function standIn(name: string, ca: Buffer) {
  const agent = new Agent({ keepAlive: true, ca, cert: pemOf(name), key: pemOf(name) });
  const started = fileOf(name, "var/lib/started");
  let last = { start: 0, beat: 0, registered: false };
  for (; ; await new Promise((resume) => setTimeout(resume, 500))) {
    const start = statSync(started, { throwIfNoEntry: false })?.mtimeMs;
    if (!start || (start === last.start && Date.now() - last.beat < HEARTBEAT)) continue;
    const isNew = start !== last.start || !last.registered;
    const attempt = async () => report(name, agent, readFileSync(started, "utf8"), isNew);
    last = {
      start,
      beat: Date.now(),
      registered: await attempt().then(
        () => true,
        () => false,
      ),
    };
  }
}

const names = readdirSync(folder).filter((name) => existsSync(fileOf(name, "")));
createServer({ cert: pemOf(names[0]), key: pemOf(names[0]) }, (_, reply) => reply.end("ok")).listen(10250);
for (const name of names) void standIn(name, readFileSync(join(folder, "layer/etc/kubernetes/pki/ca.crt")));
