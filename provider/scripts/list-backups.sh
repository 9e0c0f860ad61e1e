# shellcheck shell=sh
# shellcheck disable=SC2086 # Patterns are expanded on purpose.
# Lists etcd's snapshots, and tells how the timer that takes them fares.
# Inputs: the list SNAPSHOTS, ERROR_FILE, TIMER and TIMER_FILE.
snapshots() {
  find -L "$@" -maxdepth 0 -type f -size +0 ! -name '*.part' -printf 'backup %T@ %s %p\n' 2>/dev/null | sort -rk2 | head -n 1000
}
snapshots $SNAPSHOTS
[ ! -e "$TIMER_FILE" ] || {
  echo "timer $(systemctl is-enabled "$TIMER" 2>&1) $(systemctl is-active "$TIMER" 2>&1)"
  sed 's/^/timer-error /; q' "$ERROR_FILE" 2>/dev/null
}
