# yaml-language-server: $schema=kubemend.schema.json
# An OKD 3 cluster. `kubemend adopt --from /etc/ansible/hosts` writes such a file for you;
# to start from this one, copy it to Pulumi.<stack>.yaml.
config:
  kubemend:ssh:
    user: root
  # Nodes join through your own playbooks, which run on the host that has the inventory.
  kubemend:inventory: { host: bastion, file: /etc/ansible/hosts }
  kubemend:playbooks: /usr/share/ansible/openshift-ansible
  kubemend:nodes:
    bastion: { address: 10.0.2.5 }
    master1.example.com: { address: 10.0.2.1, roles: [etcd, control-plane] }
    node1.example.com: { address: 10.0.2.21, roles: [worker] }
    node2.example.com:
      address: 10.0.2.22
      roles: [worker]
      # Without a group, a new node gets that of its peers.
      nodeGroup: node-config-infra
      # What its kubelet keeps back from pods.
      systemReserved: { cpu: 200m, memory: 1Gi }
