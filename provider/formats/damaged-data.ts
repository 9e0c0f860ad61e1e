import { RepairError } from "../problem.ts";

/** One of etcd's files was read, and is not as etcd wrote it. A file that could not be read is another error. */
export class DamagedData extends RepairError {
  readonly path: string;

  constructor(path: string, fault: string) {
    super(`${path} ${fault}.`);
    this.path = path;
  }
}

/** `decode` only works on bytes at hand, so whatever makes it fail is a fault of the file. */
export function decoding<T>(path: string, part: string, decode: () => T): T {
  try {
    return decode();
  } catch (error) {
    throw error instanceof DamagedData ? error : new DamagedData(path, `is damaged in ${part}`);
  }
}
