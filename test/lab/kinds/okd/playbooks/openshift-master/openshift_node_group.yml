- name: Configure node configmap on the master
  hosts: masters[0]
  vars_files: [../init/defaults.yml]
  tasks:
    - name: Build node config maps
      command:
        cmd: "{{ programs }}/node-groups"
        stdin: "{{ node_groups | to_json }}"
