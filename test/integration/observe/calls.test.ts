import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { dnsQuery } from "../../../provider/formats/dns.ts";
import { callFrom } from "../../../provider/observe/workloads/calls.ts";
import { localShell } from "../support/local-run.ts";

async function listening(onConnection) {
  const server = createServer((socket) => onConnection(socket.on("error", () => {}))).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server;
}

const outcomeOf = async (to, port, query?) => {
  const {
    calls: [{ outcome, said }],
  } = await callFrom(localShell, [{ to, host: "127.0.0.1", port, query }]);
  return `${outcome} ${said}`.trim();
};

test("an endpoint has to reply, since a balancer without servers takes connections too", async () => {
  const [server, balancer] = [
    await listening((socket) => socket.end("HTTP/1.0 400\r\n")),
    await listening((socket) => socket.end()),
  ];
  expect(await outcomeOf("endpoint", server.address().port)).toBe("answered");
  expect(await outcomeOf("endpoint", balancer.address().port)).toBe(
    "unclear it takes a connection, but sends no reply",
  );
});

test("a refusal is a failure for a Service, and an answer from a pod", async () => {
  const server = await listening(() => {});
  const { port } = server.address();
  await once(server.close(), "close");
  expect([await outcomeOf("service", port), await outcomeOf("pod", port)]).toEqual([
    "failed connection refused",
    "answered",
  ]);
});

test.each([
  [[0x80, 1], "answered"],
  [[0x80, 0], "failed it replies with no address"],
  [[0x82, 0], "failed it replies with SERVFAIL"],
  [undefined, "failed no reply, twice"],
])("a stand-in for DNS that replies %j gets the query in one datagram: %s", async (reply, outcome) => {
  const queries = [];
  const server = createSocket("udp4", (query, { port }) => {
    queries.push(query.subarray(12).toString("latin1"));
    if (reply) server.send(Buffer.from([0x6b, 0x6d, 0x81, reply[0], 0, 1, 0, reply[1]]), port, "127.0.0.1");
  });
  await once(server.bind(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  expect(await outcomeOf("dns", server.address().port, dnsQuery("kubernetes.%s$(id).local.", false))).toBe(outcome);
  expect(queries[0]).toBe("\x0akubernetes\x07%s$(id)\x05local\0\0\x01\0\x01");
});

test("a host without bash gives no result, and no failure", async () => {
  const withoutBash = {
    run: ({ source }) => localShell.run({ source: source.replaceAll(" bash -c", " no-such-shell -c") }),
  };
  const { calls } = await callFrom(withoutBash, [{ to: "service", host: "127.0.0.1", port: 9 }]);
  expect(calls).toMatchObject([{ outcome: "unknown", said: expect.stringContaining("no-such-shell") }]);
});

test("a stand-in for DNS that fails now and then passes one call, and not sixteen", async () => {
  const socket = createSocket("udp4");
  let count = 0;
  socket.on("message", (query, { port, address }) => {
    const code = ++count % 8 === 0 ? 0x82 : 0x80;
    socket.send(Buffer.from([query[0], query[1], 0x81, code, 0, 1, 0, 1]), port, address);
  });
  await once(socket.bind(0, "127.0.0.1"), "listening");
  onTestFinished(() => void socket.close());
  const call = { to: "dns", host: "127.0.0.1", port: socket.address().port, query: dnsQuery("kubernetes", false) };
  const outcomeAfter = async (times) => (await callFrom(localShell, [{ ...call, times }])).calls[0].outcome;
  expect([await outcomeAfter(1), await outcomeAfter(16), count]).toEqual(["answered", "failed", 17]);
});
