import { findSigner, keysOn } from "../analyze/host/certificates.ts";
import { adminCredentials, type ClientCredentials, etcdTls, isOutOfDate } from "../analyze/host/endpoints.ts";
import { authorityIn, holdsKeyOf } from "../formats/certificate.ts";
import type { TlsClient } from "../model/connection.ts";
import type { Host } from "../model/host.ts";
import { RepairError } from "../problem.ts";

/**
 * What kubemend shows to etcd and the API. A host's own credentials come first. Where they are missing, have expired or
 * are refused, a certificate for one day is issued from the CA, and stays in memory.
 */
export class ClientCertificates {
  readonly #hosts: Readonly<Record<string, Host>>;
  readonly #caKeys: readonly string[];
  readonly #issued = new Map<string, ClientCredentials>();
  readonly #lastAdministrators = new Map<string, ClientCredentials>();
  readonly #refused = new Set<string>();

  constructor(hosts: Readonly<Record<string, Host>>, caKeys: readonly string[]) {
    this.#hosts = hosts;
    this.#caKeys = caKeys;
  }

  async #issue(authority = ""): Promise<ClientCredentials | undefined> {
    const known = this.#issued.get(authority);
    if (known) return known;
    const hosts = Object.values(this.#hosts);
    const signer = findSigner(authority, hosts, [...this.#caKeys, ...hosts.flatMap(keysOn)]);
    if (!signer) return undefined;
    const { issueAdministrator } = await import("../formats/signing.ts");
    const issued = { ca: signer.certificate, ...(await issueAdministrator(signer)) };
    this.#issued.set(authority, issued);
    return issued;
  }

  /** The API server has refused this host's administrator. */
  refuse(name: string): void {
    this.#refused.add(name);
  }

  async forApi(host: Host): Promise<ClientCredentials> {
    // A master that leaves loses its kubeconfig before its API server is asked for the last time.
    const own = adminCredentials(host) ?? this.#lastAdministrators.get(host.name);
    if (own) this.#lastAdministrators.set(host.name, own);
    const isSound = own && !isOutOfDate(host, own.cert) && holdsKeyOf(own.key, own.cert);
    if (isSound && !this.#refused.has(host.name)) return own;
    const credentials = (await this.#issue(host.cluster)) ?? (isSound ? own : undefined);
    if (credentials) return credentials;
    throw new RepairError(`${host.name} has no valid administrator's kubeconfig, and the CA's key is on no host`);
  }

  async forEtcd(host: Host): Promise<TlsClient> {
    const own = etcdTls(host);
    if (!isOutOfDate(host, own.cert)) return own;
    const issued = await this.#issue(authorityIn(own.ca));
    if (issued) return { ...own, cert: issued.cert, key: issued.key };
    throw new RepairError(`etcd's certificate on ${host.name} has expired, and the key of its CA is on no host`);
  }
}
