import { RUNTIME_PACKAGES } from "../../lab/packages.ts";
import { about, expectRefusal, expectUntouched, WORKER } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

scenario(
  "where packages own the programs, the preview names those that a bare host lacks, with their versions",
  { kind: "ha" },
  async ({ lab, operator }) => {
    await operator.adopt(["m1"]);
    const w2 = await lab.addHost("w2", "198.18.1.22", { plain: true });
    await w2.run(`dpkg --purge ${RUNTIME_PACKAGES.join(" ")}`);
    operator.declare(w2, WORKER);

    // In the lab no package owns the kubelet.
    const version = await lab.host("m1").run("dpkg-query --show --showformat='${Version}' containerd");
    await expectUntouched([w2], () => expectRefusal(operator, about("w2", "containerd"), version));
  },
);
