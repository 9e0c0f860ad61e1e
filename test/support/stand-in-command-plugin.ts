// A stand-in for Pulumi's `command` plugin, which no registry serves. It knows local.Command, and leaves diffs to Pulumi.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";

const require = createRequire(import.meta.resolve("@pulumi/pulumi"));
const grpc = require("@grpc/grpc-js");
const { Empty } = require("google-protobuf/google/protobuf/empty_pb");
const { Struct } = require("google-protobuf/google/protobuf/struct_pb");
const { PluginInfo } = require("./proto/plugin_pb");
const { ResourceProviderService } = require("./proto/provider_grpc_pb");
const {
  CheckResponse,
  ConfigureResponse,
  CreateResponse,
  DiffResponse,
  ReadResponse,
  UpdateResponse,
} = require("./proto/provider_pb");

async function run(command: string, inputs: { stdin?: string }) {
  const shell = spawn("sh", ["-c", command]);
  shell.stdin.on("error", () => undefined).end(inputs.stdin);
  const [stdout, stderr, [code]] = await Promise.all([text(shell.stdout), text(shell.stderr), once(shell, "close")]);
  if (code !== 0) throw new Error(`${command} exited with ${code}:\n${stdout}${stderr}`);
  return Struct.fromJavaScript({ ...inputs, stdout: stdout.trimEnd(), stderr: stderr.trimEnd() });
}

const handlers = {
  getPluginInfo: () => new PluginInfo().setVersion(require("@pulumi/command/package.json").version),
  configure: () => new ConfigureResponse(),
  cancel: () => new Empty(),
  check: (request) => new CheckResponse().setInputs(request.getNews()),
  diff: () => new DiffResponse(),
  read: (request) => new ReadResponse().setId(request.getId()).setProperties(request.getProperties()),
  delete: () => new Empty(),
  create: async (request) => {
    const inputs = request.getProperties().toJavaScript();
    return new CreateResponse().setId(randomUUID()).setProperties(await run(inputs.create, inputs));
  },
  update: async (request) => {
    const inputs = request.getNews().toJavaScript();
    return new UpdateResponse().setProperties(await run(inputs.update ?? inputs.create, inputs));
  },
};

const serving = Object.entries(handlers).map(([name, handle]) => [
  name,
  ({ request }, reply) =>
    Promise.resolve(handle(request)).then(
      (response) => reply(null, response),
      ({ message }) => reply({ code: grpc.status.UNKNOWN, message }),
    ),
]);
const server = new grpc.Server();
server.addService(ResourceProviderService, Object.fromEntries(serving));
server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (_, port) => console.log(port));
