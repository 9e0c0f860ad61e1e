// The files that make an etcd host take backups by itself.
import { present, unique } from "../../collections.ts";
import { isLoopback, joinHostPort } from "../../formats/address.ts";
import {
  BACKUP_ERROR_FILE,
  BACKUPS_FOLDER,
  FILES_ARCHIVE,
  SNAPSHOT_FILE,
  TIMER_FILES,
} from "../../formats/backup-places.ts";
import { usualKeyPaths } from "../../formats/certificate.ts";
import { quote } from "../../formats/shell.ts";
import { toUtf8 } from "../../formats/text.ts";
import type { Component } from "../../model/component.ts";
import { componentsOf, etcdFoldersOf, type Host, type NodeWithHost } from "../../model/host.ts";
import { shellFile } from "../../scripts/load.ts";
import { FIND_PROCESSES } from "../../scripts/services.ts";
import { type BackupSchedule, runsKubelet } from "../../spec/spec.ts";
import { adminKubeconfigPath, etcdClientPaths, etcdListener } from "../host/endpoints.ts";

/** The share of the disk that stays free, in percent. A kubelet evicts pods below 15. */
const RESERVE = { besideKubelet: 15, alone: 5 };

/** etcdctl checks the name that it dials, so loopback will do only if the certificate has it. */
function clientUrl({ node, host }: NodeWithHost, { flags }: Component): string {
  const { host: listener, port, secure } = etcdListener(host);
  const names = host.certificates.find(({ path }) => path === flags["cert-file"])?.names ?? [];
  const isLocal = listener === "localhost" || isLoopback(listener);
  const local = isLocal ? [listener, "localhost"].find((name) => !secure || names.includes(name)) : undefined;
  return `${secure ? "https" : "http"}://${joinHostPort(local ?? node.address, port)}`;
}

function clientSettings(target: NodeWithHost, etcd: Component): Record<string, string> {
  const url = clientUrl(target, etcd);
  const { ca, cert, key } = url.startsWith("https") ? etcdClientPaths(target.host) : {};
  return {
    ETCDCTL_API: "3",
    ETCDCTL_ENDPOINTS: url,
    ...(ca && cert && key && { ETCDCTL_CACERT: ca, ETCDCTL_CERT: cert, ETCDCTL_KEY: key }),
  };
}

/** What the components read, and the keys of their CAs. */
function filesToSave(host: Host): string[] {
  const read = componentsOf(host).flatMap(({ files }) => files);
  return unique([...read, ...read.flatMap(usualKeyPaths), ...present([adminKubeconfigPath(host)])])
    .filter((path) => path in host.files && !path.includes("\n"))
    .sort();
}

function script(target: NodeWithHost, etcd: Component, { minutes, keep }: BackupSchedule): string {
  const { node, host } = target;
  const exported = Object.entries(clientSettings(target, etcd)).map(
    ([name, value]) => `export ${name}=${quote(value)}`,
  );
  const body = shellFile("take-backup.sh", {
    FOLDER: BACKUPS_FOLDER,
    SNAPSHOT_FILE,
    FILES_ARCHIVE,
    ERROR_FILE: BACKUP_ERROR_FILE,
    SHIP_FILE: TIMER_FILES.ship,
    NODE: node.name,
    MINUTES: minutes,
    KEEP: keep,
    DATA_DIR: etcdFoldersOf(host).dataDir,
    RESERVE: runsKubelet(node) ? RESERVE.besideKubelet : RESERVE.alone,
    FILES: filesToSave(host).join("\n"),
  });
  return toUtf8([...exported, FIND_PROCESSES.source, body.source].join("\n"));
}

const SERVICE = `[Unit]
Description=Back up etcd (kubemend)

[Service]
Type=oneshot
User=root
ExecStart=/bin/sh ${TIMER_FILES.script}
TimeoutStartSec=2h
Nice=10
IOSchedulingClass=best-effort
IOSchedulingPriority=7
`;

/** After a boot, etcd gets a few minutes to start. */
const timer = (minutes: number): string => `[Unit]
Description=Back up etcd every ${describePeriod(minutes)} (kubemend)

[Timer]
OnActiveSec=${Math.min(minutes, 5)}min
OnUnitActiveSec=${minutes}min
AccuracySec=1s

[Install]
WantedBy=multi-user.target
`;

export function describePeriod(minutes: number): string {
  return minutes % 1440 === 0 ? `${minutes / 1440}d` : minutes % 60 === 0 ? `${minutes / 60}h` : `${minutes}m`;
}

export const shipFileOf = (command: string): string => toUtf8(`${command}\n`);

/** By path, all but the owner's command. Nothing, for a host that has no etcd yet. */
export function timerFiles(target: NodeWithHost, schedule: BackupSchedule): Record<string, string> | undefined {
  const { etcd } = target.host.components;
  return (
    etcd && {
      [TIMER_FILES.script]: script(target, etcd, schedule),
      [TIMER_FILES.service]: SERVICE,
      [TIMER_FILES.timer]: timer(schedule.minutes),
    }
  );
}
