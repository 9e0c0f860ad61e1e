import { podError } from "../../analyze/chain.ts";
import { listedAs, missingImages } from "../../analyze/host/images.ts";
import { siblingsIn } from "../../analyze/source-node.ts";
import { present } from "../../collections.ts";
import { oneLine } from "../../formats/text.ts";
import { copySoftware } from "../../operations/host/copy-software.ts";
import { step } from "../../operations/operation.ts";
import { reachRuntime } from "../../scripts/etcd-tools.ts";
import {
  keptComponents,
  leftToOperator,
  partsOn,
  restorableKubelets,
  toRestartIfDown,
  toRestoreHost,
} from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

export const imageMissing: Cause = {
  reason: "ImageMissing",
  manual: {
    sees: "the sandbox image, or that of etcd or of the control plane, is gone",
    does: "[copies it from a sibling](after-a-reboot.md)",
  },
  detect: (cluster) =>
    restorableKubelets(cluster).flatMap((target) => {
      const {
        node: { name: node },
        host,
      } = target;
      const chain = cluster.observed.chains?.[node];
      const kept = keptComponents(cluster, target);
      const { runtime } = reachRuntime(host);
      return missingImages(host, chain).flatMap(({ image, pods: all, sandbox }): Detection[] => {
        const pods = all.filter((name) => kept.includes(name));
        if (pods.length === 0 && !sandbox) return [];
        const found = `the ${sandbox ? "sandbox " : ""}image ${oneLine(image)} is gone`;
        const seen = {
          evidence: [{ node, source: runtime, saw: "it does not list that image" }],
          breaks: partsOn(node, pods),
        };
        const stopped = pods.filter((name) => !(name in host.startedAt));
        const donor = siblingsIn(cluster).find(
          (one) =>
            one.architecture === host.architecture && reachRuntime(one).runtime === runtime && listedAs(one, image),
        );
        if (!donor) {
          const failure = present(stopped.map((name) => chain && podError(chain.traces, name)))[0];
          // The kubelet may be pulling it. A process that runs is not ended on the chance that it can.
          if (!failure && (stopped.length > 0 || pods.length === 0)) return [];
          const left = leftToOperator(
            node,
            `${found}, and no sibling has it.${failure ? ` The kubelet says: ${failure}.` : ""}`,
            `Run \`crictl pull ${oneLine(image)}\` there, or import the image.`,
          );
          return [{ ...left, ...seen, kind: failure ? "fault" : "change" }];
        }
        const software = {
          from: donor.name,
          settings: [],
          programs: [],
          units: [],
          runtime,
          images: present([listedAs(donor, image)]),
        };
        const wants = [
          toRestoreHost(step(cluster, copySoftware, { node, software })),
          ...stopped.map((name) => toRestartIfDown(node, name)),
        ];
        return [{ node, message: `${node}: ${found}.`, ...seen, wants }];
      });
    }),
};
