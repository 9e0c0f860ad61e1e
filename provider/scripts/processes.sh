# shellcheck shell=sh
# shellcheck disable=SC3013,SC2013 # Every sh has -ef, and a path in /proc has no spaces.
# shellcheck disable=SC2020 # Two characters become line breaks.
# pids PROGRAM [DATA_DIR]. A workload may run an etcd or API server of its own, so only processes on the host's
# network count, and only an etcd with our data directory.

pids() {
  for file in $(grep -lxF -e "$(printf %.15s "$1")" /proc/[0-9]*/comm 2>/dev/null); do
    process=${file%/comm}
    [ "$process/ns/net" -ef /proc/1/ns/net ] || continue
    if [ -n "${2:-}" ] && grep -qaF -e --data-dir "$process/cmdline"; then
      named=$(tr '\0=' '\n\n' <"$process/cmdline" | sed -n '/^--data-dir$/{n;s,/$,,;p;}' | tail -n 1)
      # A pod may see the folder under another path.
      [ "$named" = "$2" ] || [ "$process/root$named" -ef "$2" ] || [ "$process/cwd/$named" -ef "$2" ] || continue
    fi
    echo "${process#/proc/}"
  done 2>/dev/null
}
in_container() { ! [ "/proc/$1/ns/mnt" -ef /proc/1/ns/mnt ]; }
# The first process of a program that runs on the host itself.
daemon() {
  for id in $(pids "$1"); do
    in_container "$id" || [ "$(cat "/proc/$(cut -d' ' -f4 "/proc/$id/stat")/comm")" = "$1" ] || echo "$id"
  done 2>/dev/null
}
