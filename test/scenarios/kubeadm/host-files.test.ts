import { expect } from "vitest";
import { lines } from "../../lab/files.ts";
import type { Lab } from "../../lab/lab.ts";
import { packagesLayer } from "../../lab/packages.ts";
import { system } from "../../lab/system.ts";
import { waitFor } from "../../lab/wait.ts";
import { BUILT_IN_DATA } from "../../support/checks.ts";
import { expectFailure, expectRepair } from "../../support/outcomes.ts";
import { scenario } from "../../support/scenario.ts";

const [OLD, NEW] = ["198.18.3.1", "198.18.4.1"];
const DNSMASQ = "/etc/dnsmasq.d/nodes.conf";

const files = (master: string) => ({
  "/srv/api.conf": lines(
    "load_module /usr/lib/nginx/modules/ngx_stream_module.so;",
    "events {}",
    `stream { server { listen 8443; proxy_pass ${master}:6443; } }`,
  ),
  [DNSMASQ]: `# \u4e3b\u8282\u70b9\r\naddress=/registry.example/${master}\r\n`,
  "/etc/chrony/conf.d/master.conf": `server ${master} iburst`,
  "/etc/fstab": lines(`${master}:/data /mnt nfs noauto 0 0`),
  "/etc/environment": lines(`NO_PROXY=${master},198.18.3.10`),
});

async function addServicesHost(lab: Lab) {
  const install = ["nginx", "libnginx-mod-stream", "dnsmasq", "chrony", "bind9-host"];
  const layers = [await packagesLayer("services", { install }), (await system()).root];
  await lab.install([{ name: "services", address: "198.18.3.50", software: { layers } }]);
  const host = lab.host("services");
  await host.powerOn();
  for (const [path, content] of Object.entries(files(OLD))) await host.writeFile(path, content);
  // The packaged unit runs only where it may set the clock.
  await host.writeFile("/etc/systemd/system/chrony.service", lines("[Service]", "ExecStart=/usr/sbin/chronyd -x -n"));
  await host.run(`
    mv ${DNSMASQ} /srv; ln -s /srv/nodes.conf ${DNSMASQ}
    sed -i /^pool/d /etc/chrony/chrony.conf
    systemctl daemon-reload
    systemctl start dnsmasq chrony
    systemd-run --service-type=forking --unit=by-hand nginx -c /srv/api.conf`);
  return host;
}

scenario(
  "nginx, dnsmasq and chrony follow a master, but a service that rejects its settings keeps running on the old ones",
  { kind: "lone", power: "off" },
  async ({ lab, operator }) => {
    const [services] = await Promise.all([addServicesHost(lab), lab.host("m1").powerOn(NEW), lab.host("w1").powerOn()]);
    const registryOf = (address: string) => `/etc/containerd/certs.d/${address}:5000/hosts.toml`;
    await lab.host("w1").writeFile(registryOf(OLD), `server = "http://${OLD}:5000"`);
    const lookUp = (name: string) => services.run(`host -t A ${name} 127.0.0.1 | tail -n 1`);
    await operator.adopt(lab.hosts);

    await services.writeFile("/etc/dnsmasq.d/typo.conf", "adress=/a/198.18.3.9");
    expectFailure(await operator.try.up(), "dnsmasq rejects its new settings");
    expect(await services.readFile(DNSMASQ)).toBe(files(OLD)[DNSMASQ]);
    expect(await lookUp("registry.example")).toContain(OLD);

    await services.run("rm /etc/dnsmasq.d/typo.conf");
    await expectRepair(lab, operator, BUILT_IN_DATA);
    for (const [path, content] of Object.entries(files(NEW))) expect(await services.readFile(path)).toBe(content);
    expect(await services.run(`readlink ${DNSMASQ}`)).toBe("/srv/nodes.conf\n");
    expect(await lookUp("registry.example")).toContain(NEW);
    expect(await lookUp("m1")).toContain(NEW);
    await waitFor("chrony", async () => (await services.run("chronyc -n sources")).includes(NEW), { seconds: 10 });
    expect(await services.run("curl -sk https://127.0.0.1:8443/livez")).toBe("ok");
    expect(await lab.host("w1").readFile(registryOf(NEW))).toBe(`server = "http://${NEW}:5000"`);
  },
);
