// The package has types for its other checksum only, and the two have one interface.
declare module "crc-32/crc32c.js" {
  export { buf } from "crc-32";
}
