// A stand-in for `rke2 server` and `rke2 agent`, which acts as RKE2 is documented and reported to.
import { execFileSync } from "node:child_process";
import { agent } from "./agent.ts";
import { config } from "./config.ts";
import { fatal } from "./host.ts";
import { validateProfile } from "./profile.ts";
import { reset } from "./reset.ts";
import { server } from "./server.ts";

process.on("SIGTERM", () => process.exit());
validateProfile(process.argv[2]);

const command = { agent, server: config["cluster-reset"] ? reset : server }[process.argv[2]];
await (command ?? fatal("the stand-in knows only server and agent"))();
execFileSync("systemd-notify", ["--ready"]);
