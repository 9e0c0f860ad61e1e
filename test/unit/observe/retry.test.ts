import { expect, test } from "vitest";
import { reasonOf } from "../../../provider/observe/retry.ts";

test.each([
  [
    "4 DEADLINE_EXCEEDED: Deadline exceeded after 2.127s,name resolution: 0.001s,Waiting for LB pick",
    "it was too slow to answer",
  ],
  [
    "14 UNAVAILABLE: No connection established. Last error: Error: read ECONNRESET. Resolution note: ",
    "read ECONNRESET",
  ],
  ["14 UNAVAILABLE: etcdserver: no leader", "14 UNAVAILABLE: etcdserver: no leader"],
])("%s is told as: %s", (message, reason) => expect(reasonOf(new Error(message))).toBe(reason));
