// The lines in which the kubelet, etcd, the control plane and the runtimes report errors. The patterns suit `grep -E` too.
import { oneLine } from "./text.ts";

const FATAL = [
  "^(Error|error|panic|fatal error|containerd): ",
  "^F[0-9]{4} ",
  '"level":"(fatal|panic)"|level=fatal|[0-9] C [|] ',
  '"command failed"|"Failed to (run|load|parse) [a-z ]*kubelet|"Failed to start ContainerManager|failed to verify flags',
  "^(flag provided but not defined|unknown flag|invalid (value|argument) )",
  "Failed at step ",
].join("|");

export const ERROR_LINES = `${FATAL}|^E[0-9]{4} |"level":"error"|level=error|[0-9] E [|] |slow fdatasync|sync duration of`;

/** The program ended with this line. */
export const isFatal = (line: string): boolean => new RegExp(FATAL).test(line);

const OF_OTHERS = [
  // The network.
  "connection (refused|reset)|broken pipe|\\bEOF\\b|no route to host|unreachable|cannot assign requested address",
  "no such host|server misbehaving|deadline exceeded|timed? ?out|context canceled|x509: ",
  // A call to the API.
  '\\b(Get|Post|Put) \\\\?"?https?:|stream error|http2: |is forbidden|Unauthorized|the server (is|was|has) |an error on the server',
  "apiserver (not ready|is shutting down)",
  // What gives up after a while without the API. An old kubelet does not say why.
  "leaderelection lost|PostStartHook|Unable to perform initial|initialize CSINode",
  // etcd, and its peers.
  "etcdserver: |etcd cluster is unavailable|server stopped|error validating peerURLs|cannot fetch cluster info",
].join("|");

/** It ended for want of a peer, a server or an address, so the fault lies elsewhere. */
export const blamesOthers = (error: string): boolean => new RegExp(OF_OTHERS).test(error);

export const blamesRuntime = (error: string): boolean =>
  /rpc error|Docker daemon|container runtime|\.sock\b/.test(error);

/** The flag that a program does not know, or whose value it cannot parse. */
export function rejectedFlag(error: string): { name: string; unknown: boolean } | undefined {
  const unknown = /(?:unknown flag|flag provided but not defined): -+([\w.-]*\w)/.exec(error)?.[1];
  const name = unknown ?? /invalid (?:argument|value) ".*" for (?:flag )?"?(?:-\w, )?-*([\w.-]*\w)/.exec(error)?.[1];
  return name ? { name, unknown: unknown !== undefined } : undefined;
}

/** A bootstrap token, a JSON web token, a token of RKE2, the value of an Authorization header, and a key of 32 bytes in base64. */
export const TOKENS =
  /\b[a-z\d]{6}\.(?=[a-z]*\d)[a-z\d]{16}\b|\beyJ[\w-]{8,}\.[\w.-]+|\bK10[\da-f]{64}::[^\s"']+|(?<=\b(?:Bearer|Basic) )[\w.~+/=-]{16,}|(?<=["' ])[A-Za-z\d+/]{43}=(?!=)/g;

/** Hides tokens, and what is given to a setting with a telling name or stands in a URL as its login. Paths stay. */
export function withoutSecrets(line: string): string {
  return line
    .replace(TOKENS, "…")
    .replace(/(?<=:\/\/)[^\s/@]+@/g, "…@")
    .replace(/(?<=(?:secret|password|passwd|token)[\w-]*["']?(?:=|: +)["']?)(?![/"'])[^\s"']+/gi, "…");
}

const LONGEST = 300;

/** One line of a log without its time and source, fit for a terminal. */
export function errorIn(line: string): string {
  const field = (name: string): string | undefined => new RegExp(`"${name}":"(.*?)"(?=,"|}|$)`).exec(line)?.[1];
  const text = line.startsWith("{")
    ? [field("msg"), field("error") ?? field("err")].filter(Boolean).join(": ") || line
    : line.replace(/^[A-Z]\d{4} \S+ +\d+ \S+\] |^time="[^"]*" /, "").replace(/^"command failed" err="(.*?)"?$/, "$1");
  const clean = withoutSecrets(oneLine(text)).replace(/\.$/, "");
  return clean.length > LONGEST ? `${clean.slice(0, LONGEST / 2)} … ${clean.slice(-LONGEST / 2)}` : clean;
}
