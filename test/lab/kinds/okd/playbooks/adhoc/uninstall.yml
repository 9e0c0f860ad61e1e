# As in OKD, this wipes every host of the inventory that it gets.
- name: Uninstall
  hosts: nodes:masters:etcd
  tasks:
    - name: Remove the services, containers and files
      command: /usr/libexec/okd-stand-in/uninstall
