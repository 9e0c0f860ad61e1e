- name: Ensure there are new_etcd
  hosts: localhost
  tasks:
    - fail: { msg: Detected no new_etcd in inventory. }
      when: not groups.new_etcd | default([])
    - fail: { msg: Detected new_etcd host is member of new_masters or new_nodes. }
      when: groups.new_etcd | intersect(groups.new_masters | default([]) + groups.new_nodes | default([])) | length > 0

- import_playbook: ../init/facts.yml

# As in OKD, the member is a voter before its host has anything, and adding it twice fails.
- name: Configure etcd
  hosts: new_etcd
  serial: 1
  any_errors_fatal: true
  vars_files: [../init/defaults.yml]
  tasks:
    - name: Add new etcd members to cluster
      command: "{{ programs }}/member-etcdctl member add {{ node_name }} --peer-urls https://{{ address }}:2380"
      delegate_to: "{{ first_member }}"
      register: added
      until: added is succeeded
      retries: 10
      delay: 1
    - name: Sign and create the server and peer certificates
      command: "{{ programs }}/certificates etcd {{ node_name }} {{ address }}"
      delegate_to: "{{ first_member }}"
      register: bundle
    - name: Create the etcd configuration and pod
      command:
        cmd: "{{ programs }}/install-etcd existing {{ added.stdout | regex_search('(?<=ETCD_INITIAL_CLUSTER=).*') }}"
        stdin: "{{ bundle.stdout }}"
    - name: Verify cluster is healthy
      command: "{{ programs }}/member-etcdctl endpoint health"
      register: health
      until: health is succeeded
      retries: 10
      delay: 1

- name: Update master etcd client urls
  hosts: masters
  serial: 1
  vars_files: [../init/defaults.yml]
  tasks:
    - name: Update etcdClientInfo.urls and restart the API
      command: "{{ programs }}/set-etcd-urls {{ (groups.etcd + groups.new_etcd) | map('extract', hostvars, ['found', 'stdout_lines', 0]) | join(' ') }}"
