programs: /usr/libexec/okd-stand-in
first_master: "{{ groups.masters[0] }}"
first_member: "{{ groups.etcd[0] }}"
node_name: "{{ found.stdout_lines[0] }}"
address: "{{ found.stdout_lines[1] }}"
node_groups: "{{ openshift_node_groups | default(default_groups) }}"
default_groups:
  - { name: node-config-master, labels: [node-role.kubernetes.io/master=true] }
  - { name: node-config-infra, labels: [node-role.kubernetes.io/infra=true] }
  - { name: node-config-compute, labels: [node-role.kubernetes.io/compute=true] }
