import { print } from "../print.ts";
import { readPlan } from "../read-plan.ts";
import { describeStatus } from "./describe.ts";
import { summarise } from "./summary.ts";

export async function status(stack: string | undefined, json: boolean): Promise<number> {
  const reading = await readPlan(stack);
  const summary = summarise(reading);
  if (json) print(JSON.stringify(summary, undefined, 2));
  // Its parts are printable already, and its colours have to get through.
  else console.log(describeStatus(summary, reading.plan));
  return summary.healthy ? 0 : 1;
}
