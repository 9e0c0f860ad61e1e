import type { Connection } from "../../clients/ssh.ts";
import { dnsError } from "../../formats/dns.ts";
import { sh } from "../../formats/shell.ts";
import { oneLine, valuesAfter } from "../../formats/text.ts";
import { TOO_SLOW } from "../../model/observed.ts";
import type { Call, NodeCalls } from "../../model/workloads.ts";
import { shellFile } from "../../scripts/load.ts";
import { FIND_PROCESSES } from "../../scripts/services.ts";

export type WantedCall = Omit<Call, "outcome" | "said"> & {
  /** For DNS. */
  readonly query?: string;
  /** How often it has to be answered in a row. */
  readonly times?: number;
};

const WAYS = { endpoint: "greet", service: "connect", pod: "connect", dns: "look_up" } as const;
const TURNED_AWAY =
  /Connection refused|No route to host|is unreachable|not permitted|Permission denied|not known|name resolution/;

function outcomeOf({ to }: WantedCall, said: string, isProxied: boolean): Pick<Call, "outcome" | "said"> {
  const header = /answered with (.*)/.exec(said)?.[1];
  const error = header && dnsError(header.split(" ").map(Number));
  if (error) return { outcome: "failed", said: `it replies with ${error}` };
  // A pod that turns a connection down has got it.
  if (/\banswered\b/.test(said) || (to === "pod" && said.includes("Connection refused")))
    return { outcome: "answered", said: "" };
  if (!said.startsWith("began") || said.includes("not found")) return { outcome: "unknown", said: said || TOO_SLOW };
  if (to === "endpoint" && isProxied) return { outcome: "unclear", said: "its kubelet may go through a proxy" };
  if (said.startsWith("began open")) return { outcome: "unclear", said: "it takes a connection, but sends no reply" };
  const cause = TURNED_AWAY.exec(said)?.[0].replace(/^is |^not known|^name resolution/, (words) =>
    words === "is " ? "it is " : "its name is not resolved",
  );
  if (cause || said === "began") return { outcome: "failed", said: cause?.toLowerCase() ?? "no reply, twice" };
  return { outcome: "unknown", said };
}

/** Has one node make these calls, side by side, in one round trip. */
export async function callFrom(connection: Connection, wanted: readonly WantedCall[]): Promise<NodeCalls> {
  const calls = wanted.map(
    ({ to, host, port, query = "", times = 1 }, index) =>
      sh`call ${index} ${times} ${WAYS[to]} ${host} ${port} ${query} &`,
  );
  const output = await connection.run(sh`${[FIND_PROCESSES, shellFile("traffic.sh"), ...calls]} wait`);
  const isProxied = valuesAfter("kubelet", output).length > 0;
  return {
    kubeProxy:
      (["runs", "rules"] as const).find((state) => valuesAfter("kube-proxy", output).includes(state)) ?? "none",
    calls: wanted.map((call, index) => {
      const [first = "", ...more] = valuesAfter(`called ${index}`, output);
      const judge = (said: string): Pick<Call, "outcome" | "said"> => outcomeOf(call, oneLine(said), isProxied);
      const worst = [first, ...more].map(judge).find(({ outcome }) => outcome !== "answered") ?? judge(first);
      return { ...call, query: undefined, times: undefined, ...worst };
    }),
  };
}
