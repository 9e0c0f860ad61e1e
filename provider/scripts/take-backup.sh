# shellcheck shell=sh
# Saves a snapshot of this host's etcd, with its PKI and settings. kubemend-backup.timer runs it. By hand: sh take.sh now
# Inputs: FOLDER, SNAPSHOT_FILE, FILES_ARCHIVE, ERROR_FILE, SHIP_FILE, NODE, MINUTES, KEEP, DATA_DIR, RESERVE in percent,
# the lines FILES, and etcdctl's own variables. It follows processes.sh.
set -eu
umask 077
export LC_ALL=C
mkdir -p "$FOLDER"
chmod 700 "$FOLDER"
cd "$FOLDER"
exec 9>.lock
flock 9

why="it ended early; see journalctl -u kubemend-backup"
trap '[ $? = 0 ] || echo "$why" | tee "$ERROR_FILE" >&2 || true; rm -rf .partial' EXIT
trap 'exit 1' TERM INT HUP
fail() { why=$*; exit 1; }
oldest_first() { for one in [0-9]*T*Z; do [ ! -d "$one" ] || echo "$one"; done; }

# A host that boots again and again must not push out all the older backups.
[ "${1:-}" = now ] || [ -z "$(find . -maxdepth 1 -name '[0-9]*T*Z' -newermt "$((MINUTES * 30)) seconds ago" ! -newermt now)" ] || exit 0

process=$(pids etcd "$DATA_DIR" | head -n 1)
[ -n "$process" ] || fail "etcd does not run"
# The one beside the running etcd, which for a pod is in its image.
program=/proc/$process/root$(dirname "$(readlink "/proc/$process/exe")")/etcdctl
"$program" version >/dev/null 2>&1 || program=$(command -v etcdctl) || fail "there is no etcdctl, beside etcd or on PATH"
ask() { said=$("$program" "$@" 2>&1) || fail "etcdctl $1 failed: $(printf %s "$said" | tail -n 1 | cut -c-300)"; }

# A member that is cut off would save old data under today's date.
ask get health --command-timeout=30s --write-out=json
revision=$(printf %s "$said" | sed -n 's/.*"revision":\([0-9]*\).*/\1/p')
[ -n "$revision" ] || fail "etcd gave no revision"

# There must be room left for etcd to defragment, and for the kubelet not to evict.
size=$(($(stat -Lc %s "$DATA_DIR/member/snap/db") / 1024))
fits() {
  total=$(df -Pk . | awk 'NR == 2 { print $2 }')
  free=$(df -Pk . | awk 'NR == 2 { print $4 }')
  needed=$((2 * size + total * RESERVE / 100))
  [ "$free" -ge "$needed" ]
}
rm -rf .partial
fits || fail "it needs $((needed / 1024)) MiB free in $FOLDER, and there are $((free / 1024))"

stamp=$(date -u +%Y%m%dT%H%M%SZ)
mkdir .partial
snapshot=.partial/$SNAPSHOT_FILE
ask snapshot save "$snapshot" --command-timeout=1h
[ "$(head -c -32 "$snapshot" | sha256sum | cut -c-64)" = "$(tail -c 32 "$snapshot" | od -An -tx1 -v | tr -d ' \n')" ] ||
  fail "the snapshot does not match its SHA-256 trailer"
# A link stays one, as the kubelet needs for its certificate, and what it leads to comes along.
printf '%s\n' "$FILES" | while IFS= read -r path; do printf '%s\n' "$path"; [ ! -L "$path" ] || readlink -f "$path"; done |
  sed 's,^/,,' | sort -u | tar -C / -czf "$FOLDER/.partial/$FILES_ARCHIVE" --ignore-failed-read -T - || [ $? = 1 ]
gzip -t ".partial/$FILES_ARCHIVE"
echo "$revision" >.partial/revision
sync .partial/* .partial
mv -T .partial "$stamp"
sync .

# A backup with a higher revision is from before etcd was emptied or set back, and may be the only copy of that.
droppable=$(for one in $(oldest_first); do
  [ "$one" = "$stamp" ] || [ "$(cat "$one/revision" 2>/dev/null || echo 0)" -gt "$revision" ] || echo "$one"
done)
count=$(echo "$stamp $droppable" | wc -w)
for one in $droppable; do
  [ "$count" -gt "$KEEP" ] || ! fits || break
  rm -rf "$one"
  count=$((count - 1))
done

if [ -e "$SHIP_FILE" ]; then
  (cd "$stamp" && exec env KUBEMEND_BACKUP="$FOLDER/$stamp" KUBEMEND_NODE="$NODE" sh -e "$SHIP_FILE" </dev/null 9>&-) ||
    fail "the backup is saved, but the command that ships it ended with exit code $?"
fi
rm -f "$ERROR_FILE"
