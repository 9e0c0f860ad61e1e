- name: Ensure there are new_masters and new_nodes
  hosts: localhost
  tasks:
    - fail: { msg: Detected no new_masters and/or no new_nodes in inventory. }
      when: not groups.new_masters | default([]) or not groups.new_nodes | default([])
    - fail: { msg: Each host in new_masters must also appear in new_nodes }
      when: groups.new_masters | difference(groups.new_nodes) | length > 0

- import_playbook: ../init/facts.yml
- import_playbook: ../openshift-node/private/checks.yml
- import_playbook: openshift_node_group.yml

- name: Configure masters
  hosts: new_masters
  any_errors_fatal: true
  vars_files: [../init/defaults.yml]
  tasks:
    - name: Create the master certificates
      command: "{{ programs }}/certificates {{ item.what }} {{ node_name }} {{ address }}"
      delegate_to: "{{ item.signer }}"
      loop: [{ what: master, signer: "{{ first_master }}" }, { what: etcd-client, signer: "{{ first_member }}" }]
      register: bundles
    - name: Create the master configuration and pods
      command:
        cmd: "{{ programs }}/install-master {{ groups.etcd | map('extract', hostvars, ['found', 'stdout_lines', 0]) | join(' ') }}"
        stdin: "{{ bundles.results[0].stdout }}\n{{ bundles.results[1].stdout }}"

- import_playbook: ../openshift-node/private/join.yml

- name: Wait for the control plane
  hosts: new_masters
  any_errors_fatal: true
  tasks:
    - name: Wait for control plane pods to appear
      command: /usr/libexec/okd-stand-in/await-api

- name: Configure load balancers
  hosts: lb
  vars_files: [../init/defaults.yml]
  tasks:
    - name: Configure haproxy
      command: "{{ programs }}/install-balancer {{ (groups.masters + groups.new_masters) | unique | map('extract', hostvars, ['found', 'stdout_lines', 1]) | join(' ') }}"
