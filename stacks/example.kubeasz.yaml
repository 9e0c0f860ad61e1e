# yaml-language-server: $schema=kubemend.schema.json
# A kubeasz cluster with one master. `kubemend adopt --from clusters/prod/hosts` writes such a file for you;
# to start from this one, copy it to Pulumi.<stack>.yaml.
config:
  kubemend:ssh:
    user: root
    privateKeyPath: ~/.ssh/id_rsa
  kubemend:nodes:
    # A Node that was named after its address keeps that name when it moves.
    10.0.1.112: { address: 10.0.2.112, roles: [etcd, control-plane] }
    10.0.1.113: { address: 10.0.2.113, roles: [worker] }
    # List the deploy host, so that a later ezctl does not undo the repair.
    deploy:
      address: 10.0.2.5
      # Needed only when nothing in the cluster tells where a host was.
      previousAddress: 10.0.1.5
