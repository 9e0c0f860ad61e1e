import { unique } from "../../collections.ts";
import { parseAddress } from "../../formats/address.ts";
import { podsOf } from "../../survey/components.ts";
import { listOf } from "../files/describe.ts";
import { ownerOf } from "../owner.ts";
import { mapOf, movesAwaiting } from "../situation/pending.ts";
import { loses, type Situation } from "../situation/situation.ts";
import { type Stage, step } from "../step.ts";

/** kube-vip's pod may be killed before it has given its address up, and the next pod does not know that one. */
export function releaseStage(situation: Situation): Stage {
  const { spec, facts, distro, ledger } = situation;
  return spec.nodes.flatMap((node) => {
    const host = facts.hosts[node.name];
    const { path = "" } = (host && podsOf(host, distro).find(({ pod }) => pod.name === "kube-vip")) ?? {};
    const written = /name: ["']?(?:vip_)?address["']?\s+value: ["']?([^\s"']+)/.exec(
      host?.files[path]?.content ?? "",
    )?.[1];
    const floating = parseAddress(written ?? "");
    if (!floating) return [];
    const moved = Object.entries(mapOf(movesAwaiting(ledger, node.name))).filter((pair) => pair.includes(floating));
    const addresses = unique([
      ...moved.map(([old]) => old),
      ...(loses(situation, node, "control-plane") ? [floating] : []),
    ]);
    const text = `give up ${listOf(addresses)}, if kube-vip has left it behind`;
    return addresses.length > 0
      ? [step({ kind: "release-floating", node: node.name, addresses }, ownerOf(node, "host"), text)]
      : [];
  });
}
