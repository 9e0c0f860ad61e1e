- name: Distribute bootstrap and start nodes
  hosts: new_nodes
  any_errors_fatal: true
  vars_files: [../../init/defaults.yml]
  tasks:
    - name: Fetch the bootstrap kubeconfig
      slurp: { src: /etc/origin/master/bootstrap.kubeconfig }
      delegate_to: "{{ first_master }}"
      run_once: true
      register: bootstrap
    - name: Install and start the node
      command:
        cmd: "{{ programs }}/install-node {{ openshift_node_group_name }}"
        stdin: "{{ bootstrap.content | b64decode }}"

- name: Approve any pending CSR requests from inventory nodes
  hosts: masters[0]
  any_errors_fatal: true
  vars_files: [../../init/defaults.yml]
  tasks:
    - name: Approve node certificates when bootstrapping
      command: "{{ programs }}/approve {{ groups.new_nodes | map('extract', hostvars, ['found', 'stdout_lines', 0]) | join(' ') }}"
      register: approval
      until: approval is succeeded
      retries: 30
      delay: 0
