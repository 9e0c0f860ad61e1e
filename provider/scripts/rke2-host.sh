# shellcheck shell=sh
# shellcheck disable=SC2086,SC2046 # Lists are split into words, and patterns expanded, on purpose.
# Notes RKE2's version, what a hardened host lacks, snapshots, and the owner's manifests. RKE2's own charts lie among those:
# they are large, and it copies them there at every start.
# Inputs: PROGRAM_FOLDERS, DATA, MANIFESTS, POD_MANIFESTS, NOTE, the lists HARDENED_KERNEL and SETTINGS, the lines GENERATED_PODS.

if program=$(PATH=$PATH:$PROGRAM_FOLDERS; command -v rke2); then
  said=$("$program" --version 2>&1)
  version=$(printf '%s\n' "$said" | sed -n 's/^rke2 version \([^ ]*\).*/\1/p')
  if [ -n "$version" ]; then echo "note rke2 $version"; else echo note rke2-fault "$program:" $(echo "$said" | head -n 1); fi
  echo note rke2-kernel-lacks $(for wanted in $HARDENED_KERNEL; do
    [ "$(cat "/proc/sys/$(echo "${wanted%=*}" | tr . /)")" = "${wanted#*=}" ] || echo "$wanted"
  done)
  folder=$(cat $SETTINGS 2>/dev/null | tr -d "\"'\r" | sed -n 's/ *#.*//; s/^etcd-snapshot-dir: *//p' | tail -n 1)
  [ -z "$folder" ] || snapshots "$folder"/*
  { getent passwd etcd && getent group etcd; } >/dev/null || echo note rke2-no-etcd-user
  find -L "$MANIFESTS" "$POD_MANIFESTS" -type f ! -name '.*' \( -name '*.yaml' -o -name '*.yml' -o -name '*.json' \) 2>/dev/null |
    grep -vxF -e "$GENERATED_PODS" | while IFS= read -r path; do
      set -- "$DATA"/data/*/charts/"${path##*/}"
      for chart; do [ ! -e "$chart" ] || continue 2; done
      printf 'note %s %s\n' "$NOTE$((count += 1))" "$path"
    done
fi
