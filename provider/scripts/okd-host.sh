# shellcheck shell=sh
# shellcheck disable=SC2086,SC2046 # Lists are split into words, and patterns expanded, on purpose.
# Notes OKD's processes, which do not go by their components' names. It follows processes.sh.
# Inputs: NODE_FOLDER, ETCD_SIGNED, NOTHING_SIGNED, and the list NODE_UNITS.

[ ! -d /etc/etcd/ca ] || [ -d "$ETCD_SIGNED" ] || echo note "$NOTHING_SIGNED"
if [ -d "$NODE_FOLDER" ]; then
  echo note origin
  for id in $(pids openshift); do
    if grep -qzx api /proc/$id/cmdline; then started kube-apiserver $id; fi
    if grep -qzx controllers /proc/$id/cmdline; then started kube-controller-manager $id; started kube-scheduler $id; fi
  done
  main=$(systemctl show -p MainPID $NODE_UNITS) || exit
  for id in $(echo "$main" | grep -o '[1-9][0-9]*$'); do started kubelet $id; done
fi
