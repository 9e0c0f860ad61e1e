import { setTimeout as sleep } from "node:timers/promises";
import type { Host } from "../lab/host.ts";
import type { Lab } from "../lab/lab.ts";

const PREFIX = "/witness/";
const PAUSE = 1500;
/** An election takes less, also on a crowded machine. */
const OUTAGE = 5000;

const anyOf = (hosts: Host[], ask: (host: Host) => Promise<unknown>) =>
  Promise.any(hosts.map(ask)).then(
    () => true,
    () => false,
  );

/** Writes to etcd and asks the API, with etcdctl and kubectl, while a repair runs. */
export class Witness {
  readonly #lab: Lab;
  readonly #acknowledged: string[] = [];
  /** The hosts whose members hold the cluster's data. */
  readonly #members: Host[];
  #turn = 0;

  constructor(lab: Lab, members: Host[]) {
    this.#lab = lab;
    this.#members = members;
  }

  /** One server is asked at first, since each question is a process. */
  async #answers(hosts: Host[], ask: (host: Host) => Promise<unknown>) {
    const running = hosts.filter(({ isOn }) => isOn);
    const first = running.splice(this.#turn++ % running.length, 1);
    return (await anyOf(first, ask)) || anyOf(running, ask);
  }

  #etcdctl(on: Host, ...args: string[]) {
    return this.#lab.etcdctl([...args, "--command-timeout=2s"], { on });
  }

  #write() {
    return this.#answers(this.#members, async (on) => {
      const key = `${PREFIX}${on.name}/${this.#turn}`;
      await this.#etcdctl(on, "put", key, key);
      this.#acknowledged.push(key);
    });
  }

  /** A full etcd has a quorum, and takes no write. */
  async #hasQuorum() {
    return (await this.#write()) || this.#answers(this.#lab.members, (on) => this.#etcdctl(on, "get", "health"));
  }

  #hasApi() {
    const list = ["get", "--raw=/api/v1/namespaces/default", "--request-timeout=3s"];
    return this.#answers(this.#lab.masters, (on) => this.#lab.kubectl(list, { on }));
  }

  /** Returns what worked before `action`, and was out of service during it. */
  async watch<T>(action: () => Promise<T>) {
    const probes = { "etcd's quorum": () => this.#hasQuorum(), "the API": () => this.#hasApi() };
    const before = await Promise.all(Object.values(probes).map((probe) => probe()));
    let isOver = false;
    const outages = Object.entries(probes).map(async ([name, probe], index) => {
      let [downSince, longest] = [Infinity, 0];
      while (!isOver && before[index]) {
        const asked = Date.now();
        downSince = (await probe()) ? Infinity : Math.min(downSince, asked);
        longest = Math.max(longest, asked - downSince);
        await sleep(PAUSE);
      }
      return longest > OUTAGE ? [`${name}, for ${Math.round(longest / 1000)} s`] : [];
    });
    // What etcd acknowledges as it comes back must last through the rest of the repair.
    const writing = (async () => {
      while (!isOver && !before[0]) await this.#write().then(() => sleep(PAUSE));
    })();
    const result = await action().finally(() => (isOver = true));
    await writing;
    return { result, outages: (await Promise.all(outages)).flat() };
  }

  get writes() {
    return this.#acknowledged.length;
  }

  async lostOn(on: Host) {
    const held = (await this.#lab.etcdctl(["get", PREFIX, "--prefix", "--keys-only"], { on })).split("\n");
    return this.#acknowledged.filter((key) => !held.includes(key));
  }
}
