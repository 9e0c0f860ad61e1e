- name: Verify Requirements
  hosts: new_nodes
  any_errors_fatal: true
  vars_files: [../../init/defaults.yml]
  tasks:
    - name: Run variable sanity checks
      fail: { msg: "{{ item.msg }}" }
      when: item.broken | bool
      loop:
        - broken: "{{ openshift_node_labels is defined }}"
          msg: "Found removed variables: openshift_node_labels is replaced by openshift_node_groups[<item>].labels; "
        - broken: "{{ openshift_node_group_name is undefined }}"
          msg: openshift_node_group_name must be defined for all nodes
        - broken: "{{ openshift_node_group_name | default('') not in node_groups | map(attribute='name') }}"
          msg: "Group: {{ openshift_node_group_name | default('') }} not found in openshift_node_groups"
      loop_control: { label: variable }
