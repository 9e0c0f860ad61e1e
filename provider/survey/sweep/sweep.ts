import { abandonedAddresses, followingOf } from "../../plan/objects/moves.ts";
import { understand } from "../../plan/situation/situation.ts";
import type { Facts } from "../facts.ts";
import type { Fleet } from "../fleet.ts";
import { listObjects, listStashes, readKnown } from "./objects.ts";

/** The second phase of a survey, which needs to know what has moved. If nothing has, it reads nothing. */
export async function sweep(fleet: Fleet, facts: Facts, options: { search: boolean }): Promise<Facts> {
  const situation = understand(fleet.spec, facts);
  const search = options.search && Object.keys(abandonedAddresses(situation)).length > 0;
  if (!search && !followingOf(situation)) return facts;
  const [server] = facts.apiServers;
  const objects = server
    ? await fleet
        .withApi(server, async (api) => {
          const [known, stashes, pods] = await Promise.all([
            readKnown(api, situation.distro),
            listStashes(api),
            options.search ? listObjects(api, { kind: "Pod" }) : [],
          ]);
          return { known, pods, recreating: stashes.length > 0 };
        })
        .catch(() => undefined)
    : undefined;
  return { ...facts, sweep: { objects } };
}
