import { readFileSync, statSync } from "node:fs";
import { z } from "zod";
import { interpretHost } from "../../analyze/host/interpret.ts";
import { saveFile } from "../../clients/local-file.ts";
import { sameItems } from "../../collections.ts";
import { faultsAmong } from "../../diagnose/finding.ts";
import { DISTROS } from "../../distros/index.ts";
import { distroFor, makePlan } from "../../engine.ts";
import { editEmbedded, withDummyKeys } from "../../formats/masking/keys.ts";
import { MEBIBYTE, mebibytes } from "../../limits.ts";
import type { Observed } from "../../model/observed.ts";
import type { Probe } from "../../model/probe.ts";
import type { Plan } from "../../plan/result.ts";
import { messageOf, RepairError } from "../../problem.ts";
import { type Declaration, parseDeclaration } from "../../spec/parse.ts";
import { VERSION } from "../package.ts";
import { aside } from "../print.ts";
import { withoutSecretsIn } from "./without-secrets.ts";

export interface Observation extends Pick<Declaration, "spec" | "problems"> {
  readonly observed: Observed;
}

const FORMAT = "kubemend check";
const FORMAT_VERSION = 1;
const LARGEST = 256 * MEBIBYTE;

export const SAVED_START = `{\n "format": "${FORMAT}"`;

const anyMap = z.record(z.string(), z.looseObject({}));

const saved = z.object({
  settings: z.looseObject({}),
  observed: z.looseObject({
    distro: z.string(),
    now: z.number(),
    hosts: anyMap,
    files: z.record(z.string(), z.record(z.string(), z.looseObject({ content: z.string() }))),
    members: anyMap,
    noAccess: anyMap,
  }),
});

/** Nothing of the logins is kept. */
export function writeObservation({ spec, observed }: Observation): string {
  const nodes = spec.nodes.map(
    ({ name, address, previousAddress, roles }) => [name, { address, previousAddress, roles }] as const,
  );
  const settings = { nodes: Object.fromEntries(nodes), endpoint: spec.endpoint };
  const whole = {
    format: FORMAT,
    version: FORMAT_VERSION,
    writtenBy: VERSION,
    settings,
    observed: withoutSecretsIn(observed),
  };
  return `${JSON.stringify(whole, undefined, 1)}\n`;
}

export function readObservation(text: string): Observation {
  const whole = JSON.parse(text) as { format?: unknown; version?: unknown } | null;
  if (whole?.format !== FORMAT) throw new Error("it was not written by `kubemend check --save`");
  if (whole.version !== FORMAT_VERSION)
    throw new Error(`its format is version ${JSON.stringify(whole.version)}, which takes a newer kubemend`);
  const { data, error } = saved.safeParse(whole);
  if (!data) throw new Error(`it is damaged at ${error.issues[0]?.path.join(".")}`);
  const { files, ...rest } = data.observed;
  const hosts = Object.entries(rest.hosts).map(([name, probe]) => {
    const own = Object.entries(files[name] ?? {}).map(
      ([path, file]) => [path, { ...file, content: editEmbedded(withDummyKeys(file.content), withDummyKeys) }] as const,
    );
    return [name, interpretHost(name, { ...probe, files: Object.fromEntries(own) } as Probe, DISTROS)] as const;
  });
  const { spec, problems } = parseDeclaration(data.settings);
  const observed = {
    ...rest,
    hosts: Object.fromEntries(hosts),
    distro: distroFor({ distro: { name: rest.distro } }),
  } as unknown as Observed;
  return { spec, problems, observed };
}

export function loadObservation(path: string): Observation {
  try {
    if (statSync(path).size > LARGEST) throw new Error(`it is larger than ${mebibytes(LARGEST)}`);
    return readObservation(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    const cause = error instanceof SyntaxError ? "it is not JSON in UTF-8, or is cut short" : messageOf(error);
    throw new RepairError(`${path} cannot be loaded: ${cause}.`);
  }
}

/** Says so if the diagnosis hangs on something that was masked. */
export function saveObservation(path: string, observation: Observation, plan: Plan): void {
  const text = writeObservation(observation);
  saveFile(path, text);
  const { spec, observed, problems } = readObservation(text);
  const faultsOf = ({ findings, refusals }: Plan): string[] => [
    ...faultsAmong(findings).map(({ reason, node }) => `${reason} ${node}`),
    ...refusals.map(({ node }) => `refused ${node}`),
  ];
  const isFaithful = sameItems(faultsOf(plan), faultsOf(makePlan(spec, observed, problems)));
  aside(`\nWrote ${path}. It has the cluster's names, addresses and settings, with secrets masked.`);
  if (!isFaithful) aside("warning: without what was masked, --load names other faults. Attach this output too.");
}
