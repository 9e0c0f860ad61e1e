/** `absent` means that its host answers, and has no such thing. `unknown` never means that it is down. */
export type Status = "healthy" | "unhealthy" | "absent" | "unknown";

/** What `pulumi up` is going to do to a resource. A resource with nothing to do has none. */
export interface Repair {
  /** The stable reasons of the findings that it answers, such as `MemberDataLost`. */
  readonly reason: string;
  /** `rejoin` shows as a replacement. */
  readonly action: "update" | "rejoin" | "leave";
  /** Its own steps, numbered as in the plan. */
  readonly steps?: readonly string[];
  /** The same for all resources of one plan. */
  readonly id: string;
}

/** A master or an etcd host. A field is missing if it does not apply, or is not known. */
export interface ControlPlaneHost {
  /** The id of its etcd member, in hexadecimal. */
  readonly memberId?: string;
  /** Where the other members reach that. */
  readonly peerUrl?: string;
  /** The version of that member. */
  readonly etcdVersion?: string;
  /** The version of its API server. */
  readonly version?: string;
  /** The day on which the first certificate of its etcd or its control plane expires. */
  readonly certificatesExpire?: string;
  /** The worse of its member's and its API server's. */
  readonly status: Status;
}
