import { isIPv6 } from "node:net";
import { type Script, sh } from "../formats/shell.ts";
import type { Run } from "../operations/run.ts";
import type { StepOf } from "../plan/step.ts";

/** A floating address stands alone, with no network around it. That tells it from one of the host's own. */
export function releaseScript(address: string): Script {
  const alone = `${address}/${isIPv6(address) ? 128 : 32}`;
  return sh`
    ip -o address show | while read -r _ device _ held _; do
      [ "$held" != ${alone} ] || ip address delete "$held" dev "$device"
    done`;
}

export async function releaseFloating(run: Run, { node, addresses }: StepOf<"release-floating">): Promise<void> {
  const own = run.spec.nodes.find(({ name }) => name === node)?.address;
  await run.fleet.connection(node).run(sh`${addresses.filter((address) => address !== own).map(releaseScript)}`);
}
