import { expect, test } from "vitest";
import { SharedClients } from "../../../provider/clients/shared-clients.ts";

function lender() {
  const [clients, made] = [new SharedClients(), []];
  const make = () => {
    const client = { closed: 0, close: () => void client.closed++ };
    made.push(client);
    return client;
  };
  const lend = (use = async (client) => expect(client.closed).toBe(0), key = "m1") => clients.lend(key, make, use);
  return { clients, lend, closed: () => made.map(({ closed }) => closed) };
}

const failing = () => Promise.reject(new Error("it hung up"));

test("outside a reading, each use has a client of its own", async () => {
  const { lend, closed } = lender();
  await Promise.all([lend(), lend()]);
  expect(closed()).toEqual([1, 1]);
});

test("a reading has one client for each server, until it ends", async () => {
  const { clients, lend, closed } = lender();
  await clients.during(async () => {
    await Promise.all([lend(), lend(), lend(undefined, "m2")]);
    await lend();
    expect(closed()).toEqual([0, 0]);
  });
  expect(closed()).toEqual([1, 1]);
});

test("after a failure the next use has a new client, and one that is under way keeps the old", async () => {
  const { clients, lend, closed } = lender();
  const { promise, resolve } = Promise.withResolvers();
  await clients.during(async () => {
    const slow = lend(() => promise);
    await expect(lend(failing)).rejects.toThrow("it hung up");
    await lend();
    expect(closed()).toEqual([0, 0]);
    resolve();
    await slow;
    expect(closed()).toEqual([1, 0]);
  });
  expect(closed()).toEqual([1, 1]);
});

test("a use that outlasts a failed reading closes its client", async () => {
  const { clients, lend, closed } = lender();
  const { promise, resolve } = Promise.withResolvers();
  let late;
  await expect(clients.during(() => ((late = lend(() => promise)), failing()))).rejects.toThrow("it hung up");
  expect(closed()).toEqual([0]);
  resolve();
  await late;
  expect(closed()).toEqual([1]);
});
