/** m1 stays, m2 leaves and m3 joins. */
export const REPLACING = {
  keep: ["10.0.1.1", "m1", "m1.test"],
  drop: ["10.0.1.2", "m2", "m2.test"],
  former: ["m2"],
  add: [{ name: "m3", address: "10.0.1.3", aliases: ["m3", "m3.test"] }],
};

const form =
  (head, server, tail = "") =>
  (masters) =>
    head + masters.map(server).join("") + tail;
const DEFAULTS = "defaults\n  mode tcp\n  timeout connect 5s\n  timeout client 1h\n  timeout server 1h\n";
const haproxy = (target, head = "listen api\n  bind :6443\n", tail = "") =>
  form(DEFAULTS + head, (n) => `  server m${n} ${target(n)}\n`, tail);
const nginx = (server) => form("events {}\nstream {\n  upstream api {", server, "\n  }\n}\n");
const keepalived = (server) =>
  form("virtual_server 10.0.1.100 6443 {\n  lb_algo rr\n  lb_kind DR\n  protocol TCP\n", server, "}\n");

/** Whole files that list the API servers, by the numbers of the masters in them. */
export const BALANCER_FORMS = {
  "haproxy, by name": haproxy((n) => `m${n}:6443 check`),
  "haproxy, by name and domain": haproxy((n) => `m${n}.test:6443 check # m1's rack`),
  "haproxy, with ipv4@": haproxy((n) => `ipv4@10.0.1.${n}:6443 check`),
  "haproxy, quoted": haproxy((n) => `"10.0.1.${n}:6443" check`),
  "haproxy, quoted with a family": haproxy((n) => `'tcp4@m${n}:6443'`),
  "haproxy, with the listener's port": haproxy((n) => `10.0.1.${n} maxconn 99`),
  "haproxy, with a later frontend's port": haproxy(
    (n) => `10.0.1.${n}`,
    "backend api\n",
    "frontend all\n  bind 127.0.0.1:8443,127.0.0.1:6443\n  use_backend api if { dst_port 6443 }\n",
  ),
  "haproxy, with only a port to check": haproxy(
    (n) => `10.0.1.${n} check port 6443`,
    "listen stats\n  bind :9000\nbackend api\n",
  ),
  "nginx, by name": nginx((n) => `\n    server m${n}.test:6443 max_fails=2;`),
  "nginx, quoted": nginx((n) => `\n    server "10.0.1.${n}:6443";`),
  "nginx, over two lines": nginx((n) => `\n    server 10.0.1.${n}:6443\n      max_fails=2;`),
  "nginx, on one line": nginx((n) => ` server 10.0.1.${n}:6443;`),
  keepalived: keepalived(
    (n) =>
      `  real_server 10.0.1.${n} 6443 { ! a }\n    weight 1\n    TCP_CHECK {\n      connect_ip 10.0.1.${n}\n    }\n  }\n`,
  ),
  "keepalived, with the virtual server's port": keepalived(
    (n) => `  real_server 10.0.1.${n}\n  {\n    weight 2\n  }\n`,
  ),
};
