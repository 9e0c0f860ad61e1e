// Writes to one etcd member and prints each key once it is acknowledged. Ends when the member stops answering.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Etcd3 } from "etcd3";

const WRITES_IN_FLIGHT = 4;

const [address, prefix, pause, ...files] = process.argv.slice(2);
const [rootCertificate, certChain, privateKey] = files.map((file) => readFileSync(file));
const etcd = new Etcd3({
  hosts: `https://${address}:2379`,
  credentials: { rootCertificate, certChain, privateKey },
});
// A power cut closes no connection; the member just falls silent.
const silence = setTimeout(() => process.exit(), 5000);

let count = 0;
async function keepWriting() {
  for (;;) {
    const key = `${prefix}${count++}`;
    await etcd.put(key).value(key);
    console.log(key);
    silence.refresh();
    await sleep(Number(pause));
  }
}

await Promise.allSettled(Array.from({ length: WRITES_IN_FLIGHT }, keepWriting));
etcd.close();
