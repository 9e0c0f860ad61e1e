- name: Ensure there are new_nodes
  hosts: localhost
  tasks:
    - fail: { msg: Detected no new_nodes in inventory. }
      when: not groups.new_nodes | default([])
    - fail: { msg: Please run playbooks/openshift-master/scaleup.yml }
      when: groups.new_masters | default([]) | length > 0

- import_playbook: ../init/facts.yml
- import_playbook: private/checks.yml
- import_playbook: ../openshift-master/openshift_node_group.yml
- import_playbook: private/join.yml
