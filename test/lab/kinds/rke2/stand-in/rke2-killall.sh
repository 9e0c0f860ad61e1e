#!/bin/sh
# Part of the stand-in for RKE2: ends it and every pod, and keeps all data.
systemctl stop rke2-server rke2-agent
shims=$(pgrep -d, containerd-shim)
while [ -n "$shims" ] && pkill -KILL -P "$shims"; do sleep 0.1; done
cd /var/lib/rancher/rke2/agent/pod-manifests 2>/dev/null || exit 0
rm -f etcd.yaml kube-apiserver.yaml kube-controller-manager.yaml kube-scheduler.yaml
