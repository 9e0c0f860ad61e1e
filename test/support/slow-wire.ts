// An SSH ProxyCommand that holds everything back for half a round trip in each direction.
import { connect } from "node:net";

const [host, port, roundTrip] = process.argv.slice(2);
const far = connect(Number(port), host).setNoDelay();
const later = (action: () => unknown) => setTimeout(action, Number(roundTrip) / 2);

process.stdin.on("data", (chunk) => later(() => far.write(chunk))).on("end", () => later(() => far.end()));
far.on("data", (chunk) => later(() => process.stdout.write(chunk))).on("close", () => later(() => process.exit()));
far.on("error", (error) => console.error(error.message));
