import { present } from "../../collections.ts";
import { reachable } from "../../model/cluster-state.ts";
import { COMPONENTS, partOf } from "../../model/component.ts";
import { settingAside } from "../../model/edits.ts";
import { partsOn } from "../detecting.ts";
import type { Cause, Detection, Intent } from "../finding.ts";

/** The kubelet loads a backup such as `etcd.yaml.bak` too. */
export const duplicateManifest: Cause = {
  reason: "DuplicateManifest",
  manual: { sees: "a copy of a manifest lies beside the real one", does: "sets the copy aside" },
  detect: (cluster) =>
    reachable(cluster).flatMap(({ node: { name: node }, host }) =>
      host.duplicateManifests.map(({ path, pod }): Detection => {
        const component = COMPONENTS.find((name) => name === pod);
        const edit: Intent = {
          want: "edit",
          node,
          part: component ? partOf(component) : "host",
          edit: settingAside(path),
        };
        return {
          node,
          message: `${node}: ${path} defines ${pod} a second time, and may win over the real manifest.`,
          evidence: [{ node, source: path, saw: `a pod named ${pod}` }],
          breaks: partsOn(node, present([component])),
          wants: component ? [edit, { want: "restart", node, service: component }] : [edit],
        };
      }),
    ),
};
