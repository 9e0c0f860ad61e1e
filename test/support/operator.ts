import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import type { Host } from "../lab/host.ts";
import type { Lab } from "../lab/lab.ts";
import type { Log } from "./log.ts";
import { environmentOf, prepareProject, STACK } from "./project.ts";

export const UP = ["pulumi", "up", "--yes", "--skip-preview"];

/** What `up` has printed since its first step began. The plan that comes before names the same steps. */
const progressIn = (output: string) => /\[\d+\/\d+, [^]*/.exec(output)?.[0] ?? "";

/** Sees all that a command has printed so far, and may kill it. */
type Watcher = (output: string, kill: () => void) => void;

/** A person with a Pulumi project of their own, who runs the real commands against the lab. A failure throws. */
export class Operator {
  readonly folder: string;
  readonly stackFile: string;
  readonly env: NodeJS.ProcessEnv;
  readonly #lab: Lab;
  readonly #log: Log;
  readonly #mayFail: boolean;

  constructor(lab: Lab, log: Log, { folder = mkdtempSync(join(lab.folder, "operator-")), mayFail = false } = {}) {
    prepareProject(folder);
    this.folder = folder;
    this.stackFile = join(folder, `stacks/Pulumi.${STACK}.yaml`);
    this.env = environmentOf(folder);
    this.#lab = lab;
    this.#log = log;
    this.#mayFail = mayFail;
  }

  /** The same operator, whose failed commands return: `await operator.try.preview()`. */
  get try() {
    const operator = new Operator(this.#lab, this.#log, { folder: this.folder, mayFail: true });
    Object.assign(operator.env, this.env);
    return operator;
  }

  /** Takes hosts or their names, logging in as root, or literal arguments such as `ops@198.18.1.1`. */
  adopt(hosts: (Host | string)[], ...flags: string[]) {
    const logins = hosts.map((host) => (/[@.]/.test(`${host}`) ? `${host}` : `root@${this.#host(host).address}`));
    const access = ["--identity", this.#lab.identity, "--accept-host-keys"];
    return this.kubemend("adopt", ...logins, "--stack", STACK, ...access, ...flags);
  }

  /** Its exit code is a result, so it never throws. */
  check(hosts: Host[], ...flags: string[]) {
    const logins = hosts.map(({ address }) => `root@${address}`);
    return this.try.kubemend("check", ...logins, "--identity", this.#lab.identity, "--accept-host-keys", ...flags);
  }

  /** Adopts with nothing but an installer's file, and the logins in it. */
  adoptFrom(file: string, ...flags: string[]) {
    return this.kubemend("adopt", "--from", file, "--stack", STACK, "--accept-host-keys", ...flags);
  }

  kubemend(...args: string[]) {
    return this.run(["kubemend", ...args]);
  }

  pulumi(...args: string[]) {
    return this.run(["pulumi", ...args]);
  }

  preview(...flags: string[]) {
    return this.pulumi("preview", ...flags);
  }

  up(...flags: string[]) {
    return this.run([...UP, ...flags]);
  }

  /** Starts `up` and kills pulumi with SIGKILL once its progress has shown something. Throws if it never does. */
  async interruptUp(killAt: RegExp) {
    const result = await this.try.run(UP, { killAt });
    if (!killAt.test(progressIn(result.output)))
      throw new Error(`up ended without printing ${killAt}:\n${result.output}`);
    return result;
  }

  expectSettled() {
    return this.preview("--expect-no-changes");
  }

  /** The `config` of the stack file. */
  get config() {
    return parse(readFileSync(this.stackFile, "utf8")).config;
  }

  edit(change: (config: Operator["config"]) => unknown) {
    const stack = parse(readFileSync(this.stackFile, "utf8"));
    change(stack.config);
    writeFileSync(this.stackFile, stringify(stack, { aliasDuplicateObjects: false }));
  }

  /** Sets a node's address and host key to what the lab's host has now, and any further fields, such as `roles`. */
  declare(hostOrName: Host | string, fields: object = {}) {
    const host = this.#host(hostOrName);
    this.edit(({ "kubemend:nodes": nodes }) => {
      const name = this.#lab.nodeName(host);
      nodes[name] = { ...nodes[name], address: host.address, hostKey: host.hostKey(), ...fields };
    });
  }

  /** Declares every host where it is now, and the endpoint at the load balancer. */
  declareAll() {
    for (const host of this.#lab.hosts) this.declare(host);
    const balancer = this.#lab.hosts.find((host) => host.name === "lb");
    if (balancer) this.edit((config) => (config["kubemend:endpoint"] = `${balancer.address}:6443`));
  }

  /** Runs any program in the project's folder. `output` holds both of its streams. */
  async run(argv: string[], { killAt, input, watch }: { killAt?: RegExp; input?: string; watch?: Watcher } = {}) {
    this.#log.line(`$ ${argv.join(" ")}`);
    const killer = new AbortController();
    let output = "";
    const onOutput = (text: string) => {
      output += text;
      this.#log.write(text);
      if (killAt?.test(progressIn(output))) killer.abort();
      watch?.(output, () => killer.abort());
    };
    const options = { cwd: this.folder, env: this.env, signal: killer.signal, input, onOutput };
    const { code } = await this.#lab.inside(argv, options);
    this.#log.line(`(exit code ${code})`);
    if (code !== 0 && !this.#mayFail) throw new Error(`${argv.join(" ")} exited with ${code}:\n${output}`);
    return { code, output };
  }

  #host(host: Host | string) {
    return typeof host === "string" ? this.#lab.host(host) : host;
  }
}
