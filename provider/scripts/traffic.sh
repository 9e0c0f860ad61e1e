# shellcheck shell=sh
# shellcheck disable=SC2016 # These are bash's to expand.
# Calls addresses as a node would, and changes nothing. It follows processes.sh.
# Each way of calling says how far it got, since a busy host may run out of time before it has begun.

set +e
connect() { timeout 2 bash -c 'echo began; : </dev/tcp/$0/$1 && echo answered' "$1" "$2"; }

# A balancer without a server accepts a connection too. An API server answers plain HTTP with an error.
greet() {
  timeout 3 bash -c 'echo began; exec 3<>/dev/tcp/$0/$1 || exit; echo open; printf "GET / HTTP/1.0\r\n\r\n" >&3
    if read -r -n 1 -d "" _ <&3; then echo answered; else echo closed; fi' "$1" "$2"
}

# look_up HOST PORT QUERY. bash would end a datagram at each line feed.
look_up() {
  timeout 2 bash -c 'echo began; exec 3<>/dev/udp/$0/$1 || exit; printf "$2" | dd ibs=1 obs=512 >&3 2>/dev/null
    header=$(dd bs=512 count=1 <&3 | od -An -tu1 -N8); [ -z "$header" ] || echo answered with $header' "$1" "$2" "$3"
}

# call NUMBER TIMES WAY ARGUMENT... It stops at the first that gets no answer.
call() {
  number=$1 left=$2; shift 2
  while [ $((left -= 1)) -ge 0 ]; do
    said=$("$@" 2>&1)
    case $said in *answered*) ;; *) said=$("$@" 2>&1);; esac
    echo "called $number $(printf %s "$said" | tr '\n' ' ')"
    case $said in *answered*) ;; *) return;; esac
  done
}

for process in $(pids kubelet); do grep -qaiE 'https_proxy=[[:alnum:]]' "/proc/$process/environ" && echo "kubelet proxied"; done
if [ -n "$(pids kube-proxy)" ]; then echo "kube-proxy runs"
elif [ -e /sys/class/net/kube-ipvs0 ] || { iptables-save; ip6tables-save; nft list tables; } 2>/dev/null | grep -qE '^:KUBE-SERVICES | kube-proxy$'; then
  echo "kube-proxy rules"
fi
