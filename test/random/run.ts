// Plays the operator in one random incident, who does what kubemend asks for and nothing else.
import { setTimeout as sleep } from "node:timers/promises";
import type { Lab } from "../lab/lab.ts";
import { differing, filesOn, namedIn } from "../support/changed-files.ts";
import { expectWorking, runNewPod, writeData } from "../support/checks.ts";
import { jsonIn } from "../support/diagnosis.ts";
import { type Operator, UP } from "../support/operator.ts";
import { overDroppingLink, overSlowLink } from "../support/slowness.ts";
import type { Incident, Planted } from "./draw.ts";
import { announcesOutage, falseCauses, unnamedChanges } from "./judge.ts";
import { awaitOperator, bootAsSetUp, plant, sceneOf } from "./plant.ts";
import { Witness } from "./witness.ts";

export interface Verdict {
  /** `refused`: kubemend named the true cause, and the cluster was repaired once the operator had followed its remedy. */
  outcome: "repaired" | "refused" | "failed";
  failure?: string;
  harms: string[];
  lies: string[];
  writes: number;
}

const CONSENTS = /kubemend:(acceptDataLoss|putBack|bypassWebhooks): (\S+)/g;

const errorOf = (attempt: Promise<unknown>) => attempt.then(() => undefined, String);

class Trial {
  readonly verdict: Verdict = { outcome: "repaired", harms: [], lies: [], writes: 0 };
  readonly #lab: Lab;
  readonly #operator: Operator;
  readonly #incident: Incident;
  readonly #witness: Witness;
  #unmended: Planted[];
  #kill: Incident["kill"];

  constructor(lab: Lab, operator: Operator, incident: Incident) {
    const lostData = incident.planted.filter(({ fault }) => fault.takes?.includes("data")).map(({ host }) => host);
    const members = lab.kind.hosts.filter(({ name, member }) => member && !lostData.includes(name));
    this.#lab = lab;
    this.#operator = operator;
    this.#incident = incident;
    this.#witness = new Witness(
      lab,
      members.map(({ name }) => lab.host(name)),
    );
    this.#unmended = incident.planted.filter(({ fault }) => fault.remedy);
    this.#kill = incident.kill;
  }

  /** Copies the lines that ask for consent into the stack, and says whether any was new. */
  #consent(output: string) {
    const lines = [...output.matchAll(CONSENTS)];
    const asked = lines.filter(([, key, value]) => this.#operator.config[`kubemend:${key}`] !== value);
    for (const [, key, value] of asked) this.#operator.edit((config) => (config[`kubemend:${key}`] = value));
    return asked.length > 0;
  }

  async #holdTo(claim: string) {
    const attempt = runNewPod(this.#lab).then((pod) => this.#lab.kubectl(["delete", "pod", pod, "--wait=false"]));
    const error = await errorOf(attempt);
    if (error) this.verdict.lies.push(`${claim}, but no pod runs: ${error}`);
  }

  async askStatus() {
    const { healthy, faults } = jsonIn(await this.#operator.try.kubemend("status", "--json"));
    this.verdict.lies.push(...falseCauses(faults, this.#incident.planted).map((cause) => `${cause} was not planted`));
    if (healthy) await this.#holdTo("status says healthy");
  }

  async #preview() {
    let preview = await this.#operator.try.preview();
    for (let left = 3; left > 0 && this.#consent(preview.output); left--) preview = await this.#operator.try.preview();
    return preview;
  }

  async #up() {
    const kill = this.#kill;
    let killing: Promise<void> | undefined;
    const watch = (output: string, killPulumi: () => void) => {
      const [, step, steps] = [...output.matchAll(/\[(\d+)\/(\d+), /g)].at(-1) ?? [];
      if (kill && Number(step) > kill.share * Number(steps)) killing ??= sleep(kill.delay).then(killPulumi);
    };
    const result = await this.#operator.try.run(UP, { watch });
    if (killing) this.#kill = undefined;
    const isKilled = killing !== undefined && result.code === 137;
    if (isKilled) await this.#operator.pulumi("cancel", "--yes");
    return { ...result, isKilled };
  }

  /** One preview and one `up`, watched for harm. */
  async #round() {
    const lab = this.#lab;
    const isBlank = (name: string) =>
      this.#incident.planted.some(({ fault, host }) => host === name && fault.reinstalls);
    const hosts = lab.hosts.filter(({ name, isOn }) => isOn && !isBlank(name));
    const before = await filesOn(hosts);
    const preview = await this.#preview();
    const { result: up, outages } = await this.#witness.watch(() => this.#up());
    const unnamed = unnamedChanges(
      differing(before, await filesOn(hosts)),
      await namedIn(lab, preview),
      preview.output,
    );
    this.verdict.harms.push(
      ...unnamed.map((place) => `${place} changed, and the plan did not name it`),
      ...(announcesOutage(preview.output) ? [] : outages).map((outage) => `down without warning: ${outage}`),
    );
    return { ...up, said: preview.output + up.output };
  }

  /** Applies the remedies whose causes were named, and says whether there was one. */
  async #mend(said: string) {
    const named = this.#unmended.filter(({ fault, host }) =>
      new RegExp(`\\b${host}\\b.*${fault.remedy!.said}`).test(said),
    );
    this.#unmended = this.#unmended.filter((one) => !named.includes(one));
    for (const one of named) await one.fault.remedy!.apply(sceneOf(this.#lab, this.#incident, one));
    if (named.length > 0) await awaitOperator();
    return named.length > 0;
  }

  async repair() {
    for (;;) {
      const { code, output, said, isKilled } = await this.#round();
      if (isKilled) continue;
      if (/The cluster works\.|The cluster is healthy, and as declared/.test(output))
        await this.#holdTo("up says that it works");
      const isAsked = code !== 0 && this.#consent(output);
      if ((await this.#mend(said)) || isAsked) this.verdict.outcome = "refused";
      else if (code === 0) return;
      else throw new Error(`up failed: ${/(?:error|Error): .*(\n.*){0,4}/.exec(output)?.[0] ?? output.slice(-600)}`);
    }
  }

  /** Where no member answers, the incident has failed, and what is lost cannot be told. */
  async countWrites() {
    for (const member of this.#lab.members) {
      const lost = await this.#witness.lostOn(member).catch((error) => {
        if (this.verdict.outcome !== "failed") throw error;
        return [];
      });
      if (lost.length > 0) this.verdict.harms.push(`${member.name} lacks ${lost.length} acknowledged writes`);
    }
    this.verdict.writes = this.#witness.writes;
  }
}

/** Takes a lab that is off. It rejects only if the incident cannot be staged. */
export async function runIncident(incident: Incident, lab: Lab, operator: Operator): Promise<Verdict> {
  await bootAsSetUp(lab, incident);
  const data = await writeData(lab);
  await operator.adopt(lab.hosts.map(({ address }) => `${incident.setUp.user ?? "root"}@${address}`));
  await operator.up();
  await plant(lab, incident);
  operator.declareAll();

  const trial = new Trial(lab, operator, incident);
  const work = () => trial.askStatus().then(() => trial.repair());
  const off = lab.hosts.filter(({ isOn }) => !isOn);
  const links = {
    fast: work,
    slow: () => overSlowLink(operator, work, 300, off),
    dropping: () => overDroppingLink(lab, work),
  };
  const check = () => expectWorking(lab, data).then(() => operator.expectSettled());
  const failure = await errorOf(links[incident.link]().then(check));
  if (failure) Object.assign(trial.verdict, { outcome: "failed", failure });
  await trial.countWrites();
  return trial.verdict;
}
