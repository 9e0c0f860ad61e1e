// Masks a file's secrets, and leaves what a diagnosis reads on the line where it was.
import { isMap, isPair, isScalar, isSeq, parseAllDocuments, type Scalar, visit } from "yaml";
import { present } from "../../collections.ts";
import { editText, type Splice, spliceAll } from "../text.ts";
import { isHarmless, isReadFlag, isTelling, maskFlags, type Masks, maskTelling } from "./masks.ts";

/** The variables that set the components up. Any other may hold anything. */
const KNOWN_VARIABLE =
  /^(ETCD(CTL)?_|KUBE(LET)?_|vip_|((HTTPS?|NO)_PROXY|CONFIG(_FILE)?|BOOTSTRAP_CONFIG_NAME|IMAGE_VERSION|OPTIONS|EXTRAOPTS|PATH|HOME|address|port)$)/i;

/** The lines of units, balancers and runtimes that are read. */
const READ =
  /^(\[.*|ExecStart|Environment(File)?|WorkingDirectory|WantedBy|Wants|Requires|BindsTo|server|bind|listen|frontend|backend|(default|use)_backend|upstream|proxy_pass|interface|vrrp_instance|sandbox(_image)?|disabled_plugins)$/;
const READ_WORDS = ["swap", "swapoff", "noauto"];

export function dropComments(content: string, markers: readonly string[] = []): string {
  return editText(content, (text) =>
    text.replace(/(?<=^|[ \t])#.*|^[ \t]*[;!].*/gm, (comment) => (markers.includes(comment.trim()) ? comment : "")),
  );
}

function maskVariables(masks: Masks, line: string): string {
  return line.replace(
    /(?<=^\s*Environment\s*=.*?)(?:(["'])(\w+)=(.*?)\1|(\w+)=("[^"]*"|\S*))/g,
    (whole, _, ...parts: string[]) => {
      const [name = "", value = ""] = parts[0] ? parts : parts.slice(2);
      return KNOWN_VARIABLE.test(name) && (!isTelling(name) || isHarmless(value))
        ? whole
        : `${name}=${masks.of(value)}`;
    },
  );
}

/** For units, environment files and the daemons' settings. Of a line that is not read, only the keyword, numbers and places stay. */
export function maskLines(masks: Masks, content: string): string {
  const maskLine = (line: string): string => {
    const [head = "", keyword = ""] =
      /^\s*(?:export )?(\[.*|[A-Za-z_-]*(?![^\s=])|[A-Z][A-Z\d_]*(?==))/.exec(line) ?? [];
    if (READ.test(keyword) || (KNOWN_VARIABLE.test(keyword) && line[head.length] === "="))
      return maskTelling(masks, maskFlags(masks, maskVariables(masks, line)));
    const isKept = (word: string): boolean => !isTelling(keyword) && (isHarmless(word) || READ_WORDS.includes(word));
    return (
      head + line.slice(head.length).replace(/[^\s=,"';{}]+/g, (word) => (isKept(word) ? word : masks.blank(word)))
    );
  };
  return editText(dropComments(content), (text) => text.replace(/(?:.*\\\r?\n)*.+/g, maskLine));
}

/** These say what a pod is, and what it mounts. */
const POD_KEYS = ["apiVersion", "kind", "name", "namespace", "image", "type"];

function isSecret(scalar: Scalar, path: readonly unknown[], isStrict: boolean): boolean {
  const keys = path.flatMap((node) => (isPair(node) && isScalar(node.key) ? String(node.key.value) : []));
  const [parent, map] = [path.at(-1), path.at(-2)];
  const before = isSeq(parent) ? parent.items[parent.items.indexOf(scalar) - 1] : undefined;
  const flag = isScalar(before) ? /^--([\w.-]+)$/.exec(String(before.value))?.[1] : undefined;
  const variable = keys.at(-1) === "value" && isMap(map) ? String(map.get("name")) : undefined;
  const value = String(scalar.value);
  if (isHarmless(value)) return false;
  if (variable !== undefined && keys.includes("env")) return !KNOWN_VARIABLE.test(variable) || isTelling(variable);
  const isFlag = value.startsWith("--");
  return (
    value.includes("\n") ||
    [...keys, ...present([variable])].some(isTelling) ||
    (flag !== undefined && !isFlag && !isReadFlag(flag)) ||
    (keys.includes("annotations") && !keys.at(-1)?.startsWith("kubeadm.")) ||
    (isStrict && !POD_KEYS.includes(keys.at(-1) ?? ""))
  );
}

/** `isStrict` is for a pod that is none of the components: its arguments may be anything. */
export function maskYaml(masks: Masks, content: string, isStrict = false): string {
  return editText(content, (text) => {
    const documents = parseAllDocuments(text, { uniqueKeys: false, logLevel: "silent" });
    if (documents.some(({ errors, contents }) => errors.length > 0 || isScalar(contents)))
      return `${masks.blank(text)}\n`;
    const splices: Splice[] = [];
    for (const document of documents) {
      visit(document, {
        Scalar(key, scalar, path) {
          const [start = 0, end = 0] = scalar.range ?? [];
          if (key === "key" || scalar.value === null) return;
          const [value, lineBreaks] = [scalar.source ?? "", text.slice(start, end).replace(/[^\n]/g, "")];
          const isOwn = path.some((node) => isPair(node) && isTelling(String(node.key)));
          const masked = isSecret(scalar, path, isStrict)
            ? isOwn
              ? masks.of(value)
              : masks.blank(value)
            : maskTelling(masks, maskFlags(masks, value));
          if (masked !== value) splices.push({ start, end, text: JSON.stringify(masked) + lineBreaks });
        },
      });
    }
    return dropComments(spliceAll(text, splices));
  });
}
