import { isDeepStrictEqual } from "node:util";
import { isScalar, isSeq, parseDocument } from "yaml";
import { hostOf, withHost } from "../../formats/address.ts";
import type { Machine } from "../../formats/balancer.ts";
import { editText, newlineOf, quotable, readYaml } from "../../formats/text.ts";
import { endOf } from "../../formats/yaml-source.ts";
import type { NodeConfig } from "./layout.ts";

export type KubeletArguments = NonNullable<NodeConfig["kubeletArguments"]>;

export function kubeletArgumentsIn(config: string | undefined): KubeletArguments {
  return readYaml<NodeConfig>(config ?? "")?.kubeletArguments ?? {};
}

/** A node-config.yaml with these of the kubelet's arguments set. */
export function withKubeletArguments(config: string, wanted: KubeletArguments): string {
  const present = kubeletArgumentsIn(config);
  if (isDeepStrictEqual({ ...present, ...wanted }, present)) return config;
  return editText(config, (text) => {
    const document = parseDocument(text);
    if (isScalar(document.get("kubeletArguments", true))) document.delete("kubeletArguments");
    for (const [name, values] of Object.entries(wanted)) document.setIn(["kubeletArguments", name], values);
    return document.toString({ indentSeq: false, lineWidth: 0 }).replace(/\r?\n/g, newlineOf(text));
  });
}

/** A master-config.yaml whose API server dials these members, by name or address, and none of those `gone`. */
export function withMembers(config: string, members: readonly Machine[], gone: readonly Machine[]): string {
  const dials = (url: string, { name, address }: Machine): boolean => [name, address].includes(hostOf(url));
  return editText(config, (text) => {
    const list = parseDocument(text).getIn(["etcdClientInfo", "urls"]);
    if (!isSeq(list) || !list.range) return text;
    const urls = list.toJSON() as string[];
    const wanted = [
      ...urls.filter((url) => members.some((one) => dials(url, one)) || !gone.some((one) => dials(url, one))),
      ...members
        .filter((one) => !urls.some((url) => dials(url, one)))
        .map(({ name }) => withHost(urls[0] ?? "", quotable(name))),
    ];
    if (isDeepStrictEqual(wanted, urls)) return text;
    const before = text.slice(0, list.range[0]);
    const indent = newlineOf(text) + before.slice(before.lastIndexOf("\n") + 1);
    const written = list.flow ? JSON.stringify(wanted) : wanted.map((url) => `- ${url}`).join(indent);
    return before + written + text.slice(endOf(list));
  });
}
