# shellcheck shell=sh
# shellcheck disable=SC2086,SC2046 # Lists are split into words, and patterns expanded, on purpose.
# Reads a host's interfaces, routes and network settings. It follows files.sh.
# Inputs: UNDO_FILE, HELD_FOLDER, and the list PATTERNS.

set +e
command -v netplan >/dev/null && echo "uses netplan"
systemctl -q is-active NetworkManager && echo "uses NetworkManager" && echo "uses ifcfg"
systemctl -q is-enabled networking 2>/dev/null && echo "uses ifupdown"
systemctl -q is-enabled network 2>/dev/null && echo "uses ifcfg"
ip -o link show | sed 's/^[0-9]*: \([^:@]*\).*/device \1/'
ip -o addr show dynamic | sed -n 's,.* inet6\? \([^/ ]*\).*,leased \1,p'
{ ip -4 route show; ip -6 route show; } | grep -v 'proto \(ra\|bird\|bgp\) ' | sed 's/^/route /'
[ -e "$UNDO_FILE" ] && echo "pending undo"
[ -d "$HELD_FOLDER" ] && echo "pending release"
# shellcheck disable=SC2034 # It is read by files.
(depth=0; files $PATTERNS)
