import { type Document, isMap, isSeq, parse, parseDocument } from "yaml";
import { addressesIn } from "./address.ts";

// These edits keep the document's apiVersion. v1alpha3 has top-level keys where later versions have sections,
// and v1beta4 has lists of name and value where earlier ones have maps.

type ExtraArgs = Record<string, string> | { name: string; value: string }[];
type Section = { extraArgs?: ExtraArgs } | undefined;

interface ClusterConfiguration {
  apiServer?: Section;
  controllerManager?: Section;
  scheduler?: Section;
  etcd?: { local?: Section };
  apiServerExtraArgs?: ExtraArgs;
  controllerManagerExtraArgs?: ExtraArgs;
  schedulerExtraArgs?: ExtraArgs;
}

export type ListEdit = (items: readonly string[]) => readonly string[];

function edited(text: string, edit: (document: Document) => void): string {
  const document = parseDocument(text);
  const before = JSON.stringify(document);
  edit(document);
  return JSON.stringify(document) === before ? text : document.toString({ indentSeq: false, lineWidth: 0 });
}

export function editClusterConfiguration(
  text: string,
  edits: { endpoint?: string; apiNames: ListEdit; etcdNames: ListEdit; etcdUrls: ListEdit },
): string {
  return edited(text, (document) => {
    const editList = (path: string[], edit: ListEdit): void => {
      const list = document.getIn(path);
      if (isSeq(list)) document.setIn(path, document.createNode(edit(list.toJSON() as string[])));
    };
    if (edits.endpoint) document.set("controlPlaneEndpoint", edits.endpoint);
    editList(["apiServer", "certSANs"], edits.apiNames);
    editList(["apiServerCertSANs"], edits.apiNames);
    editList(["etcd", "local", "serverCertSANs"], edits.etcdNames);
    editList(["etcd", "local", "peerCertSANs"], edits.etcdNames);
    editList(["etcd", "external", "endpoints"], edits.etcdUrls);
  });
}

/** Up to Kubernetes 1.21 kubeadm keeps its own list of masters, and a stale entry blocks joins. */
export function editClusterStatus(
  text: string,
  masters: readonly { name: string; address: string; port: number }[],
  left: readonly string[],
): string {
  return edited(text, (document) => {
    const isEmpty = !isMap(document.get("apiEndpoints"));
    if (isEmpty && masters.length > 0) document.set("apiEndpoints", document.createNode({}));
    for (const name of left) if (document.hasIn(["apiEndpoints", name])) document.deleteIn(["apiEndpoints", name]);
    for (const { name, address, port } of masters) {
      document.setIn(["apiEndpoints", name], document.createNode({ advertiseAddress: address, bindPort: port }));
    }
  });
}

const OWN_ADDRESS_ARGUMENT = /^(advertise-address|bind-address|address|(initial-)?(advertise|listen)-\w+-urls)$/;

/** Cluster-wide arguments that can only be right on one master, with the addresses in them. */
export function perHostArguments(text: string): { setting: string; addresses: string[] }[] {
  const config = (parse(text) ?? {}) as ClusterConfiguration;
  const sections = {
    apiServer: config.apiServer?.extraArgs ?? config.apiServerExtraArgs,
    controllerManager: config.controllerManager?.extraArgs ?? config.controllerManagerExtraArgs,
    scheduler: config.scheduler?.extraArgs ?? config.schedulerExtraArgs,
    etcd: config.etcd?.local?.extraArgs,
  };
  return Object.entries(sections).flatMap(([section, args]) =>
    (Array.isArray(args) ? args : Object.entries(args ?? {}).map(([name, value]) => ({ name, value })))
      .filter(({ name }) => OWN_ADDRESS_ARGUMENT.test(name))
      .map(({ name, value }) => ({ setting: `${section} extraArgs ${name}`, addresses: addressesIn(String(value)) })),
  );
}
