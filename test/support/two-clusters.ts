// A user's own program, which a scenario copies into its project. `west` is a machine that a resource has yet to make.
import { readFileSync } from "node:fs";
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { Cluster, clusterArgsFromStack } from "kubemend";

const { create, privateKey, privateKeyPassword, gate, node } = JSON.parse(readFileSync("../west.json", "utf8"));
const machine = new local.Command("machine", { create });
const login = {
  user: "root",
  privateKey: pulumi.secret(privateKey),
  privateKeyPassword: pulumi.secret(privateKeyPassword),
};
const connection = { ...login, host: machine.stdout, hostKey: node.hostKey, proxy: { ...login, ...gate } };

export const east = new Cluster("east", clusterArgsFromStack()).health;
export const west = new Cluster("west", {
  nodes: { m1: { address: machine.stdout, roles: node.roles, labels: node.labels, ssh: connection } },
}).health;
