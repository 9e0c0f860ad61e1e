# shellcheck shell=sh
# Turns WORK/copy, a copy of a member's data, into WORK/snapshot.db. `tool` runs etcd, and NAME tells it from any other.
# The database file alone trails the log, so a forced cluster of one runs on the copy until it has applied the rest.
# The flag never touches the real data or its settings, and the copy listens on sockets in its own folder only.
# shellcheck disable=SC2013 # A path in /proc has no spaces.

log=$WORK/etcd.log
tool etcd --name "$NAME" --data-dir "$WORK/copy" --force-new-cluster --listen-peer-urls unix://peer:0 \
  --listen-client-urls unix://client:0 --advertise-client-urls unix://client:0 >"$log" 2>&1 </dev/null &
runner=$!
end_copy() {
  for file in $(grep -lx etcd /proc/[0-9]*/comm 2>/dev/null); do
    process=${file%/comm}
    ! grep -qaF -e "$NAME" "$process/cmdline" 2>/dev/null || kill "${process#/proc/}"
  done
  wait $runner || true
}
tries=0
until grep -q 'ready to serve client requests' "$log"; do
  tries=$((tries + 1))
  if [ $tries -gt 6000 ] || ! kill -0 $runner 2>/dev/null; then end_copy; tail -n 8 "$log" >&2; exit 1; fi
  sleep 0.1
done
end_copy
mv "$WORK/copy/member/snap/db" "$WORK/snapshot.db"; rm -r "$WORK/copy"
