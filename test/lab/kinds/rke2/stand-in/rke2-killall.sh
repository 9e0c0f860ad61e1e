#!/bin/sh
# Part of the stand-in for RKE2. As in 1.27, it ends every pod, unmounts what is mounted among RKE2's and the pods'
# data, and deletes each mount point even if it is mounted still.
systemctl stop rke2-server rke2-agent
shims=$(pgrep -d, containerd-shim)
while [ -n "$shims" ] && pkill -KILL -P "$shims"; do sleep 0.1; done
findmnt -rno TARGET | grep -E '^/var/lib/(rancher/rke2|kubelet/pods)' | sort -r | while read -r point; do
  umount "$point"
  rm -rf --one-file-system "$point"
done
cd /var/lib/rancher/rke2/agent/pod-manifests 2>/dev/null || exit 0
rm -f etcd.yaml kube-apiserver.yaml kube-controller-manager.yaml kube-scheduler.yaml
