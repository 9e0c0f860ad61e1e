import pLimit from "p-limit";

/** As many as an API client has sockets, and as log in at once, so that no time limit runs in a queue. */
const AT_ONCE = 8;

/** Works through all items before it rejects, so that one failure leaves no other half done. */
export async function forAll<T>(items: readonly T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const limit = pLimit(AT_ONCE);
  const results = await Promise.allSettled(items.map((item) => limit(work, item)));
  const failure = results.find((result) => result.status === "rejected");
  if (failure) throw failure.reason;
}
