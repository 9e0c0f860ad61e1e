import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";

export const UNITS = "/etc/systemd/system";
export const SCRIPTS = "/usr/local/bin/kube-scripts";

const AT_BOOT = ["", "[Install]", "WantedBy=multi-user.target"];

export const writeService = (host: Host, name: string, settings: string[]) =>
  host.writeFile(
    `${UNITS}/${name}.service`,
    lines("[Unit]", `Description=${name}`, "After=network.target", "", "[Service]", settings, AT_BOOT),
  );

export async function writeScript(host: Host, name: string, body: string[]) {
  await host.writeFile(`${SCRIPTS}/${name}`, lines("#!/bin/bash", body));
  await host.run(`chmod 755 ${SCRIPTS}/${name}`);
}

/** Writes the service that runs a script, and enables a timer for it. */
export async function schedule(host: Host, name: string, script: string, calendar: string) {
  const heading = ["[Unit]", `Description=${name}`];
  await host.writeFile(
    `${UNITS}/${name}.service`,
    lines(heading, "[Service]", "Type=oneshot", `ExecStart=${SCRIPTS}/${script}`),
  );
  await host.writeFile(
    `${UNITS}/${name}.timer`,
    lines(heading, "[Timer]", `OnCalendar=${calendar}`, `Unit=${name}.service`, AT_BOOT),
  );
  await host.run(`systemctl enable ${name}.timer`);
}
