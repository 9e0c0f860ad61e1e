// Runs programs under Pulumi's mocks. The test file replaces the reads with those of the cluster on paper.
import * as pulumi from "@pulumi/pulumi";

const { waitForRPCs, setMocks, isRpcSecret, unwrapRpcSecret } = pulumi.runtime;

export interface Registered {
  /** The last part of its type, and its name. */
  id: string;
  inputs: Record<string, unknown>;
}

/** Returns the resources in the order in which they were done, each with its inputs as they were sent. */
export async function runProgram(program: () => unknown, { preview = false, slow = /^$/ } = {}) {
  const done: Registered[] = [];
  const newResource = async ({ type, name, inputs }) => {
    const id = `${type.split(":").at(-1)} ${name}`;
    // Whatever does not wait for this resource overtakes it.
    if (slow.test(id)) await new Promise((resolve) => setTimeout(resolve, 200));
    done.push({ id, inputs });
    const results = type.endsWith("CommandTrigger")
      ? { firing: inputs.repair?.id ?? "" }
      : { kubeconfig: "after the repair" };
    return { id: name, state: { ...inputs, ...results } };
  };
  await setMocks({ newResource, call: () => ({}) }, "kubemend", "test", preview);
  await pulumi.runtime.runInPulumiStack(async () => void program());
  await waitForRPCs();
  const order = done.map(({ id }) => id);
  return { order, inputsOf: (id: string) => done[order.indexOf(id)].inputs, done };
}

export function secretIn(value: unknown) {
  if (!isRpcSecret(value)) throw new Error("This value was sent in the clear.");
  return unwrapRpcSecret(value);
}
