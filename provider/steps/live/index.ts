import { addAddresses } from "./add-addresses.ts";
import { awaitQuiet } from "./await-quiet.ts";
import { balance } from "./balance.ts";
import { dropAddress, stageNetwork } from "./drop-address.ts";
import { handOver } from "./hand-over.ts";
import { quiesce } from "./quiesce.ts";
import { awaitEndpoint, holdVips, releaseVips } from "./vips.ts";

export const LIVE_PERFORMERS = {
  "add-addresses": addAddresses,
  "await-endpoint": awaitEndpoint,
  "await-quiet": awaitQuiet,
  balance,
  "drop-address": dropAddress,
  "hand-over": handOver,
  "hold-vips": holdVips,
  quiesce,
  "release-vips": releaseVips,
  "stage-network": stageNetwork,
};
