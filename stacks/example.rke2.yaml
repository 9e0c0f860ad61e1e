# yaml-language-server: $schema=kubemend.schema.json
# An RKE2 cluster. `kubemend adopt` writes such a file for you; to start from this one, copy it to Pulumi.<stack>.yaml.
config:
  kubemend:ssh:
    user: rocky
    # All logins pass through this host.
    jump: ops@gate.example.com
  kubemend:nodes:
    # A server has both of these roles, and runs workloads unless it has a taint.
    server1:
      address: 10.0.2.1
      roles: [etcd, control-plane]
      taints: ["CriticalAddonsOnly=true:NoExecute"]
    server2: { address: 10.0.2.2, roles: [etcd, control-plane] }
    server3: { address: 10.0.2.3, roles: [etcd, control-plane] }
    # An agent. On a new one, install the servers' version of RKE2 and do not start it.
    agent1: { address: 10.0.2.21, roles: [worker] }
  # To restore one of RKE2's snapshots, once:
  # kubemend:restore: { host: server1, file: /var/lib/rancher/rke2/server/db/snapshots/NAME }
