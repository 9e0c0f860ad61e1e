apiVersion: v1
kind: Pod
metadata:
  name: master-etcd
  namespace: kube-system
spec:
  hostNetwork: true
  priorityClassName: system-node-critical
  containers:
    - name: etcd
      image: lab.local/busybox:lab
      command: [/bin/sh, -c]
      args:
        - set -a; . /etc/etcd/etcd.conf; exec etcd
      volumeMounts:
        - { name: master-config, mountPath: /etc/etcd/, readOnly: true }
        - { name: master-data, mountPath: /var/lib/etcd/ }
  volumes:
    - { name: master-config, hostPath: { path: /etc/etcd/ } }
    - { name: master-data, hostPath: { path: /var/lib/etcd } }
