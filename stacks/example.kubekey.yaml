# yaml-language-server: $schema=kubemend.schema.json
# A KubeKey cluster. `kubemend adopt --from config-sample.yaml` writes such a file for you;
# to start from this one, copy it to Pulumi.<stack>.yaml.
config:
  # For a password: pulumi config set --secret --path kubemend:ssh.password
  kubemend:ssh:
    user: ops
  # Its hosts and role groups follow this file. The path starts at Pulumi.yaml.
  kubemend:inventory: config-sample.yaml
  kubemend:nodes:
    # `worker` lets a master run workloads.
    node1: { address: 10.0.2.1, roles: [etcd, control-plane, worker] }
    node2: { address: 10.0.2.2, roles: [etcd, control-plane] }
    # KubeKey's own etcd runs under systemd, so a member need not be a master.
    node3: { address: 10.0.2.3, roles: [etcd] }
    node4:
      address: 10.0.2.21
      roles: [worker]
      # Where to log in, if not at the address that the cluster uses.
      ssh: { host: 203.0.113.7, port: 2222 }
