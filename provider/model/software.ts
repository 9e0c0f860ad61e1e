export type Runtime = "containerd" | "docker" | "cri-o";

/** What systemd-resolved's stub stands in front of. */
export const UPSTREAM_RESOLVERS = "/run/systemd/resolve/resolv.conf";

export interface RuntimeSettings {
  readonly cgroupDriver?: string;
  /** Why containerd does not serve the CRI. */
  readonly withoutCri?: string;
  /** Why the rest, or some of it, is not known. */
  readonly fault?: string;
}

export interface RuntimeState {
  /** The paths at which something listens. */
  readonly sockets: readonly string[];
  /** For the files of name servers that were asked about, whether it has them. */
  readonly resolvers: Readonly<Record<string, boolean>>;
  /** Only for the runtimes that are installed. */
  readonly settings: Readonly<Partial<Record<Runtime, RuntimeSettings>>>;
}

/** A connection that did not come about. */
export interface FailedDial {
  readonly from: string;
  readonly to: string;
  readonly port: number;
  /** Something listened there, and the dialling itself works. Otherwise nothing is known. */
  readonly blocked: boolean;
  readonly cause: string;
}

export interface InstalledFile {
  readonly path: string;
  readonly bytes: number;
  readonly mode: string;
  /** The package that owns it, with its version. */
  readonly package?: string;
  /** What it leads to, if it is a symbolic link. */
  readonly target?: string;
}

/** What a host has installed in order to be a node: programs, their settings, and images. */
export interface InstalledSoftware {
  /** Each of these is missing if it could not be read, and its fault then says why. */
  readonly files?: readonly InstalledFile[];
  readonly filesFault?: string;
  readonly images?: readonly string[];
  readonly imagesFault?: string;
  readonly runtime?: RuntimeState;
  readonly runtimeFault?: string;
  /** An estimate, and only containerd gives one. */
  readonly imageBytes?: number;
  readonly failedDials?: readonly FailedDial[];
}

export const RUNTIME_UNITS = ["containerd", "docker", "cri-docker", "crio"];
