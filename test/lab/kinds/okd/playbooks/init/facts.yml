# As in OKD, a dead master or member that is still in the inventory stops every scale-up.
- name: Initialize cluster facts
  hosts: masters:etcd:lb:new_*
  any_errors_fatal: true
  tasks:
    - name: Gather Cluster facts
      command: /usr/libexec/okd-stand-in/facts
      register: found
      changed_when: false
