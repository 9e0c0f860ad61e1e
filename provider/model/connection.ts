export interface TlsClient {
  readonly ca: string;
  readonly cert: string;
  readonly key: string;
  /** The name that the server's certificate must hold. Through a tunnel the dialled address says nothing. */
  readonly name: string;
  /** The server's certificate is known to be out of date. SSH vouches for the host, so it is asked all the same. */
  readonly expired?: boolean;
}

export interface Port {
  readonly host: string;
  readonly port: number;
}
