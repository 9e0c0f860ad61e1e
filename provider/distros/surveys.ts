import { surveyOkd } from "../installers/playbooks/survey.ts";
import type { Facts } from "../model/observed.ts";
import type { Fleet } from "../observe/host-pool.ts";
import { distroOf } from "./index.ts";

/** What an installer's own way of joining needs to know. Apart from the adapters, since the survey imports those. */
const SURVEYS: Readonly<Record<string, (fleet: Fleet, facts: Facts) => Promise<unknown>>> = { "OKD 3": surveyOkd };

export function surveyInstaller(fleet: Fleet, facts: Facts): Promise<unknown> | undefined {
  return SURVEYS[distroOf(Object.values(facts.hosts)).name]?.(fleet, facts);
}
