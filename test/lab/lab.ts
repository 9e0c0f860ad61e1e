import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Cluster } from "./cluster.ts";
import { kindNamed } from "./kinds/index.ts";
import { lockLab, type Lock } from "./lock.ts";
import { KEEP, RUNNING } from "./paths.ts";
import { snapshotOf } from "./snapshot.ts";
import { softwareOf } from "./software.ts";
import { system } from "./system.ts";

const DESCRIPTION = join(RUNNING, "lab.json");

export interface AddOptions {
  /** A kind and one of its hosts, whose disk the new host gets. It keeps that host's name and belongs to that cluster. */
  from?: [string, string];
  /** No container runtime and no Kubernetes packages. */
  plain?: boolean;
}

export class Lab extends Cluster {
  /** The private key that every host admits, as root and as ops. */
  readonly identity: string;
  /** The folder of the operator's Pulumi project. */
  readonly project = join(this.folder, "project");
  readonly #lock?: Lock;

  constructor({ kind, identity }: { kind: string; identity: string }, lock?: Lock) {
    super("main", kindNamed(kind));
    this.identity = identity;
    this.#lock = lock;
  }

  /** Adds a host, blank unless told otherwise, and boots it. */
  async addHost(name: string, address: string, { from, plain }: AddOptions = {}) {
    if (from) {
      const original = (await snapshotOf(kindNamed(from[0]))).find((host) => host.name === from[1]);
      if (!original) throw new Error(`The kind ${from[0]} has no host ${from[1]}.`);
      await this.install([{ ...original, name, address, foreign: true }]);
    } else {
      const software = await softwareOf(this.kind);
      await this.install([
        { name, address, software: plain ? software.plain : (software.node.reinstalled ?? software.node) },
      ]);
    }
    await this.host(name).powerOn();
    return this.host(name);
  }

  /** Leaves the lab running after this process ends, until `npm run lab -- stop`. */
  keep() {
    this.#lock?.keep();
  }

  async stop() {
    await (this.#lock ? this.#lock.release() : stopKeptLab());
  }
}

/** Starts a copy of a kind of cluster. With the power on, waits until it works. */
export async function startLab(kind: string, { power = "on" }: { power?: "on" | "off" } = {}) {
  const wanted = kindNamed(kind);
  const lock = await lockLab();
  try {
    const hosts = await snapshotOf(wanted);
    const description = { kind, identity: (await system()).identity };
    const lab = new Lab(description, lock);
    await lab.create();
    await lab.install(hosts);
    writeFileSync(DESCRIPTION, JSON.stringify(description));
    if (power === "on") {
      const booted = new Date();
      await lab.powerOnAll();
      await lab.waitUntilWorking(booted);
    }
    return lab;
  } catch (error) {
    if (process.env.KUBEMEND_KEEP_LAB) lock.keep();
    else await lock.release();
    throw error;
  }
}

/** The lab that another process started. */
export function attachLab() {
  if (!existsSync(DESCRIPTION)) throw new Error("No lab is running. Start one with `npm run lab -- start KIND`.");
  const lab = new Lab(JSON.parse(readFileSync(DESCRIPTION, "utf8")));
  lab.load();
  return lab;
}

/** Ends a lab that was left running, or that crashed. Waits for one that a test still uses. */
export async function stopKeptLab() {
  rmSync(KEEP, { force: true });
  await (await lockLab({ quiet: true })).release();
}
