# yaml-language-server: $schema=kubemend.schema.json
# A kubeadm cluster with three masters behind a load balancer. `kubemend adopt` writes such a file for you;
# to start from this one, copy it to Pulumi.<stack>.yaml.
config:
  # What is left out comes from ~/.ssh/config and your agent.
  kubemend:ssh:
    user: ubuntu
    privateKeyPath: ~/.ssh/id_ed25519
  # What clients dial.
  kubemend:endpoint: 10.0.2.10:6443
  # By Node name. Without a hostKey, your known_hosts decides who a host is.
  kubemend:nodes:
    # With stacked etcd these two roles go together. To move a node, change its address.
    master1: { address: 10.0.2.1, roles: [etcd, control-plane] }
    master2: { address: 10.0.2.2, roles: [etcd, control-plane] }
    master3: { address: 10.0.2.3, roles: [etcd, control-plane] }
    worker1:
      address: 10.0.2.21
      roles: [worker]
      # Quote values: Pulumi would turn 1.10 into 1.1.
      labels: { rack: "1.10" }
      taints: ["dedicated=db:NoSchedule"]
    # This drains and removes a node. Deleting its lines would remove nothing.
    worker2: { state: absent }
    # No roles: its list of masters is kept true.
    lb: { address: 10.0.2.10 }
  # Machines that have moved and that kubemend does not log in to, such as a registry.
  kubemend:moved:
    10.0.1.50: 10.0.2.50
