import { basename } from "node:path";
import { present } from "../../collections.ts";
import { readUnit } from "../../formats/unit.ts";
import type { Probe, UnitState } from "../../model/probe.ts";

export interface Unit extends UnitState, ReturnType<typeof readUnit> {
  readonly name: string;
  /** Its unit files and environment files. */
  readonly definition: readonly string[];
}

export function unitNamed(host: Probe, name: string): Unit | undefined {
  const unit = host.units[name];
  if (!unit) return undefined;
  const contents = (paths: readonly string[]): string[] => present(paths.map((path) => host.files[path]?.content));
  const definition = [...unit.files, ...unit.environmentFiles].filter((path) => path in host.files);
  return { ...unit, name, definition, ...readUnit(contents(unit.files), contents(unit.environmentFiles)) };
}

/** The unit that runs a program: the one of that name, unless that is not in use and the owner has made another. */
export function unitFor(host: Probe, program: string, names: readonly string[] = [program]): Unit | undefined {
  const isInUse = ({ active, enabled }: Unit): boolean => active || enabled;
  const usual = present(names.map((name) => unitNamed(host, name)));
  if (names.length === 0 || usual.some(isInUse)) return usual.find(isInUse);
  const others = present(Object.keys(host.units).map((name) => unitNamed(host, name)));
  return others.find((unit) => isInUse(unit) && basename(unit.command[0] ?? "") === program) ?? usual[0];
}
