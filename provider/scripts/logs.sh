# shellcheck shell=sh
# shellcheck disable=SC2012,SC2046,SC2086 # Logs have plain names, and process ids are split on purpose.
# Reads what units and static pods have logged since the host booted. Each line is a keyword, a name and its values.
# It follows processes.sh. Input: ERROR_LINES, an extended regular expression.

read -r uptime _ </proc/uptime
# Never negative, though a process may have started since the uptime was read.
age() {
  seconds=$((${uptime%.*} - $(cut -d' ' -f22 "/proc/$1/stat" 2>/dev/null || echo "${uptime%.*}00") / 100))
  echo $((seconds > 0 ? seconds : 0))
}
booted=$(($(date +%s) - $(age 1) - 1))
later() { echo $(($1 > booted ? $1 : booted)); }
errors() { sed 's/\\"/"/g' | grep -aE "$ERROR_LINES" | tail -n 60 | cut -c1-1500 | sed "s/^/error $1 /"; }
unit_log() { journalctl -q --no-pager -o cat -b -n 1500 -u "$1" --since "$(date -d "@$(later "$2")" '+%F %T')"; }
# The logs of a static pod's last attempts, newest first.
pod_logs() {
  for log in $(ls -tL /var/log/containers/"$1"-*_kube-system_"$1"-*.log 2>/dev/null | head -n 2); do
    [ "$(stat -Lc %Y "$log" 2>/dev/null || echo 0)" -lt "$(later "$2")" ] || echo "$log"
  done
}
pod_log() { tail -qc 300k "$@" 2>/dev/null | sed -E 's/^[0-9TZ:.+-]+ std(err|out) [FP] //; s/^\{"log":"(.*)\\n","stream".*/\1/'; }

# The second after these files last changed. An error from before is one of settings that are gone.
changed() { echo $(($(stat -Lc %Z "$@" 2>/dev/null | sort -n | tail -n 1) + 1)); }

# unit_trace NAME UNIT SINCE FILE...: its last attempt and, if systemd began that by itself just now, the one before.
unit_trace() {
  state=$(systemctl show -p ActiveState,MainPID,NRestarts,ExecMainStartTimestampMonotonic "$2") || return
  value() { echo "$state" | sed -n "s/^$1=//p" | grep . || echo 0; }
  process=$(value MainPID)
  began=$(($(date +%s) - ${uptime%.*} + $(value ExecMainStartTimestampMonotonic) / 1000000 - 2))
  [ "$process" = 0 ] || [ "$(value NRestarts)" = 0 ] || began=$((began - 20))
  case $state in *=inactive*) now=stopped;; *) now=ended; [ "$process" = 0 ] || now=$(age "$process");; esac
  echo "trace $1 $now"
  name=$1; unit=$2; since=$((began > $3 ? began : $3)); shift 3
  case $now in ended | ?) edited=$(changed "$@"); since=$((edited > since ? edited : since));; esac
  unit_log "$unit" "$since" | errors "$name"
}

# pod_trace NAME DATA_DIR SINCE FILE...
pod_trace() {
  name=$1; process=$(pids "$1" "$2" | head -n 1); since=$3; shift 3
  edited=$(changed "$@")
  [ -n "$process" ] || [ "$edited" -le "$since" ] || since=$edited
  set -- $(pod_logs "$name" "$since")
  if [ -z "$process" ]; then echo "trace $name ended"; [ ! -s "${1:-}" ] || set -- "$1"
  else
    now=$(age "$process"); echo "trace $name $now"
    # The attempt before counts only while this one may yet end as it did.
    if [ $# -gt 1 ]; then if [ "$now" -lt 10 ] && [ "$(stat -Lc %Y "$2")" -ge "$edited" ]; then set -- "$2" "$1"; else set -- "$1"; fi; fi
  fi
  [ $# = 0 ] || pod_log "$@" | errors "$name"
}
