export const KUBEASZ = `# 'etcd' wants an odd number of members
[etcd]
10.0.1.[1:3]

[kube_master]
10.0.1.1 k8s_nodename='Master_01' # rack A
10.0.1.2 k8s_nodename="master-02" ansible_ssh_port=2222

[kube_node]
10.0.1.2
10.0.1.21 ansible_host=203.0.113.7 ansible_ssh_pass="'a #b'"

[harbor]
#10.0.1.8 NEW_INSTALL=false

[ex_lb]
10.0.1.100 LB_ROLE=master

[all:vars]
SECURE_PORT="6443" # the API
ansible_user = ops
ansible_ssh_pass=p#ss word
`;

export const OKD = `[OSEv3:children]
masters
nodes
etcd

[OSEv3:vars]
ansible_ssh_user=centos
ansible_become_pass='007'

[masters]
master.example.com

[etcd]
master.example.com

[nodes]
master.example.com openshift_node_group_name=node-config-master
node[01:03].example.com:2222 openshift_node_labels="{'region': 'east'}"  # the east

[printers]
laser.example.com
`;

export const KUBEKEY = `apiVersion: installer.kubesphere.io/v1alpha1
kind: ClusterConfiguration
spec: {hosts: []}
---
apiVersion: kubekey.kubesphere.io/v1alpha2
kind: Cluster
spec:
  hosts:
  - {name: node1, address: 10.0.1.1, internalAddress: 10.0.1.1, user: ops, password: 007} # first
  - {name: node2, address: 203.0.113.7, internalAddress: "10.0.1.2,fd00::2", port: 2202, password: "a, b"}
  - name: node3
    address: '10.0.1.3'
    labels: {version: 1.10}
  # the newest
  - {name: node4, address: 10.0.1.4, internalAddress: 10.0.1.4, port: 2222, user: ops, password: secret}
  roleGroups:
    etcd: [node1, node2, node3]
    master:
    - node[1:3] # rack A
    worker:
    - node4
  controlPlaneEndpoint:
    domain: lb.example.com
    address: "10.0.1.100"
`;

export const KUBESPRAY = `# The first master initialises.
[kube_control_plane]
m1 ansible_host=10.0.1.1 ip=10.0.1.1
m2 ansible_host=203.0.113.7 ip=10.0.1.2  # behind NAT
m3 ansible_host=10.0.1.3 access_ip=10.0.1.3

[etcd:children]
kube_control_plane

[kube_node]
w1 ansible_host=10.0.1.21
`;

export const KUBESPRAY_YAML = `all:
  hosts:
    m1:
      ansible_host: 10.0.1.1
      ip: "10.0.1.1"
    m2: {ansible_host: 203.0.113.7, ip: 10.0.1.2} # behind NAT
    m3:
      ansible_host: 10.0.1.3
      access_ip: 10.0.1.3
    w1:
      ansible_host: 10.0.1.21
  children:
    kube_control_plane:
      hosts:
        m1:
        m2:
        m3:
    kube_node:
      hosts:
        w1:
    etcd:
      children:
        kube_control_plane:
`;
