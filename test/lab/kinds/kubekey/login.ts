import { lines } from "../../files.ts";
import type { Host } from "../../host.ts";

export const USER = "ops";
export const PASSWORD = `it's "$kk-secret" #1`;

/** From now on the user needs the password, to log in and for sudo. Root keeps the lab's key. */
export async function requirePassword(host: Host) {
  await host.run(`chpasswd; rm /home/${USER}/.ssh/authorized_keys`, { input: lines(`${USER}:${PASSWORD}`) });
  await host.writeFile(`/etc/sudoers.d/${USER}`, lines(`${USER} ALL=(ALL) ALL`));
}
