export const MEBIBYTE = 2 ** 20;

export function mebibytes(bytes: number): string {
  return `${Math.round(bytes / MEBIBYTE)} MiB`;
}

/** Pulumi hands the configuration over in one environment variable, which holds little more. */
export const MOST_NODES = 500;
export const LARGEST_FILE = MEBIBYTE;
export const LARGEST_OUTPUT = 128 * MEBIBYTE;
export const COMMAND_SECONDS = 120;
export const TRANSFER_SECONDS = 3600;

/** Of the objects that one `up` brings back, as etcd stores them. They are held in memory. */
export const MOST_RESTORED_BYTES = 64 * MEBIBYTE;
