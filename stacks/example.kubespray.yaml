# yaml-language-server: $schema=kubemend.schema.json
# A Kubespray cluster. `kubemend adopt --from inventory/mycluster` writes such a file for you;
# to start from this one, copy it to Pulumi.<stack>.yaml.
config:
  kubemend:ssh:
    user: ops
  # Its hosts and groups follow this file. The path starts at Pulumi.yaml.
  kubemend:inventory: inventory/mycluster/inventory.ini
  kubemend:backups: { every: 6h, keep: 8 }
  kubemend:nodes:
    node1: { address: 10.0.2.1, roles: [etcd, control-plane] }
    node2: { address: 10.0.2.2, roles: [etcd, control-plane] }
    node3: { address: 10.0.2.3, roles: [etcd, control-plane] }
    node4: { address: 10.0.2.21, roles: [worker] }
    # A new worker gets its nginx-proxy from one that you trust.
    node5: { address: 10.0.2.22, roles: [worker], balancerFrom: node4 }
