import { expect, test } from "vitest";
import { readHostNetwork } from "../../../provider/observe/network.ts";
import { lastAddresses } from "../../../provider/pulumi/last-addresses.ts";
import { parseDeclaration } from "../../../provider/spec/parse.ts";

test("only the files of the managers that are in use count, and only routes with a gateway", () => {
  const paths = [
    "/etc/network/interfaces",
    "/etc/sysconfig/network-scripts/ifcfg-ens33",
    "/etc/systemd/network/lan.network",
  ];
  const network = readHostNetwork(`uses ifcfg
route default via 10.0.1.1 dev ens33 proto static metric 100
route 10.0.1.0/24 dev ens33 proto kernel scope link src 10.0.1.2
route default via fe80::1 dev ens33 metric 1024
files ${btoa(paths.map((path, index) => `file 1 644 root:root 1:${index} 0 ${path}\0`).join(""))} :${btoa("abc")}
`);
  expect(network.files).toEqual({
    "/etc/sysconfig/network-scripts/ifcfg-ens33": "b",
    "/etc/systemd/network/lan.network": "c",
  });
  expect(network.routes.map(({ gateway }) => gateway)).toEqual(["10.0.1.1", "fe80::1"]);
});

test("Pulumi's state tells where hosts were, also after a run that stopped before they moved", () => {
  const specOf = (nodes) => parseDeclaration({ nodes }).spec;
  const last = specOf({
    edited: { address: "10.0.1.1" },
    stopped: { address: "10.0.2.2", previousAddress: "10.0.1.2" },
    same: { address: "10.0.1.3" },
    reinstalled: { address: "10.0.1.4", hostKey: "ssh-ed25519 AAAAold" },
  });
  const inputs = { cluster: "c", steps: "", credentials: "", order: JSON.stringify({ spec: last }) };
  const state = { deployment: { resources: [{ type: "pulumi-nodejs:dynamic/kubemend:RepairPlan", inputs }] } };
  const now = specOf({
    edited: { address: "10.0.2.1" },
    stopped: { address: "10.0.2.2" },
    same: { address: "10.0.1.3" },
    reinstalled: { address: "10.0.2.4", hostKey: "ssh-ed25519 AAAAnew" },
  });
  expect(lastAddresses(state, now, "c")).toEqual({ edited: "10.0.1.1", stopped: "10.0.1.2" });
  const secret = {
    ...state.deployment.resources[0],
    inputs: { ...inputs, order: {} },
    outputs: { spec: JSON.stringify(last) },
  };
  expect(lastAddresses({ deployment: { resources: [secret] } }, now, "c")).toEqual(lastAddresses(state, now, "c"));
  expect(lastAddresses(state, now, "another cluster")).toEqual({});
});
