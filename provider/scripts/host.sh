# shellcheck shell=sh
# shellcheck disable=SC2086,SC2046 # Lists are split into words, and patterns expanded, on purpose.
# shellcheck disable=SC2153 # UNITS is an input.
# Reads a host, and changes nothing. Each line of output is a keyword and its values. It follows files.sh and processes.sh.
# Inputs: RUNS_FOLDER, PARKED_FOLDER, REDIRECT_TAG, the expression STARTS_SERVICE, and the lists PROGRAMS, MARKERS,
# COMPONENTS, DAEMONS, UNITS, PATTERNS and ENVIRONMENT_FILES.

set +e
echo "machine $(uname -n) $(uname -m) $(cat /etc/machine-id 2>/dev/null)"
echo "kernel $(cat /proc/sys/net/ipv4/ip_forward) $(cat /proc/sys/net/bridge/bridge-nf-call-iptables 2>/dev/null)"
sed '1d; s/[[:space:]].*//; s/^/swap /' /proc/swaps 2>/dev/null
echo "free $(df -Pk "$RUNS_FOLDER" /var/lib 2>/dev/null | sed -n 2p)"
# shellcheck disable=SC2012 # Runs have plain names.
echo "run $(ls "$RUNS_FOLDER" 2>/dev/null | tail -n 1)"
# The silence of one of these would read as a host that has no address, server or unit.
must() { said=$("$@" 2>&1) || printf 'fault %s failed: %s\n' "$1" "$(printf %s "$said" | tail -n 1)"; }
must ip -o addr show scope global; printf '%s\n' "$said" | sed 's/^[0-9]*:/address/'
must ss -ltn; printf '%s\n' "$said" | grep ^LISTEN
for program in $PROGRAMS; do command -v "$program" >/dev/null && echo "program $program"; done
for path in $MARKERS; do [ -e "$path" ] && echo "marker $path"; done
for program in $COMPONENTS; do
  for process in $(pids "$program"); do started "$program" "$process"; done
done
for program in $DAEMONS; do
  for process in $(daemon "$program"); do
    grep -q "/$program.service$" "/proc/$process/cgroup" || echo "daemon $program $(tr '\0\n' '  ' <"/proc/$process/cmdline")"
  done
done
renamed=$(cd /etc/systemd/system && grep -lsE "$STARTS_SERVICE" -- *.service | grep -v @)
{ iptables-save; ip6tables-save; } 2>/dev/null | grep -qF -e "$REDIRECT_TAG" && echo redirects
# systemd takes as long to describe a unit that does not exist as one that does.
installed=$(for unit in $UNITS; do
  for file in /etc/systemd/*/"$unit" /run/systemd/*/"$unit" /lib/systemd/system/"$unit" /usr/lib/systemd/system/"$unit" /usr/local/lib/systemd/system/"$unit"; do
    [ -e "$file" ] && echo "$unit" && break
  done
done)
units=; [ -z "$installed$renamed" ] || {
  must systemctl show -p Id,ActiveState,UnitFileState,FragmentPath,DropInPaths,EnvironmentFile,EnvironmentFiles \
    $installed $renamed
  units=$(printf '%s\n' "$said" | grep -E '^([A-Za-z]+=|$)')
}
printf '%s\n' "$units" | sed 's/^/unit /'
definitions=$(printf '%s\n' "$units" | grep -o '/[^ ]*' | sort -u)
# These name further files, so having them now saves a round trip.
named=$(sed -n '/^ *#/d; /kubelet/p' $definitions </dev/null 2>/dev/null | grep -oE -e '--(kube)?config=/[A-Za-z0-9/._-]+[.][a-z]+' | cut -d= -f2)
files $PATTERNS $(grep -lis no_proxy $ENVIRONMENT_FILES) $definitions $named
# shellcheck disable=SC2034 # It is read by files.
(depth=99; files "$PARKED_FOLDER")
