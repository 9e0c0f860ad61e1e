# shellcheck shell=sh
# Runs an empty etcd and an API server in FOLDER, each once a line of input asks for it. When the input ends, as it
# does when kubemend is killed, they and the folder go. Nothing outlasts SECONDS_AT_MOST.
# Inputs: FOLDER, CERTIFICATE, KEY, ENCRYPTION, ETCD_PROCESS, API_PROCESS, CLIENT_URL, PEER_URL, READY, and the API
# server's flags in "$@".
# shellcheck disable=SC2016 # The inner shell expands its own.
umask 077
mkdir -p "${FOLDER%/*}"
# What a power cut has left.
find "${FOLDER%/*}" -maxdepth 1 -name 'temporary.*' -mmin "+$((SECONDS_AT_MOST / 60))" -exec rm -rf {} +
started=
end() {
  for one in $started; do kill -s KILL -- "-$one" "$one" 2>/dev/null || true; done
  wait
  rm -rf "$FOLDER"
}
trap end EXIT
trap 'exit 1' HUP INT TERM PIPE
mkdir "$FOLDER"
cd "$FOLDER" || exit
printf '%s\n' "$CERTIFICATE" >tls.crt
printf '%s\n' "$KEY" >tls.key
printf %s "$ENCRYPTION" | base64 -d >encryption.yaml
# The very programs that run, under names by which nobody takes them for the cluster's own.
[ -z "$ETCD_PROCESS" ] || ln -s "/proc/$ETCD_PROCESS/exe" kubemend-etcd
ln -s "/proc/$API_PROCESS/exe" kubemend-api

next() { timeout "$SECONDS_AT_MOST" sh -c 'read -r _'; }
start() {
  name=$1
  shift
  # Short of memory, the kernel is to end these first.
  timeout -s KILL "$SECONDS_AT_MOST" sh -c '{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null; exec nice "$@"' sh "./$name" "$@" \
    </dev/null >"$name.log" 2>&1 &
  started="$started $!"
  echo $! >"$name.pid"
}

echo "$READY"
next || exit 0
start kubemend-etcd --name=temporary --data-dir=data --max-request-bytes=16777216 \
  --listen-client-urls="$CLIENT_URL" --advertise-client-urls="$CLIENT_URL" \
  --listen-peer-urls="$PEER_URL" --initial-advertise-peer-urls="$PEER_URL" --initial-cluster="temporary=$PEER_URL" \
  --cert-file=tls.crt --key-file=tls.key --trusted-ca-file=tls.crt --client-cert-auth \
  --peer-cert-file=tls.crt --peer-key-file=tls.key --peer-trusted-ca-file=tls.crt --peer-client-cert-auth
next || exit 0
start kubemend-api --etcd-servers="$CLIENT_URL" --etcd-cafile=tls.crt --etcd-certfile=tls.crt --etcd-keyfile=tls.key \
  --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=. \
  --tls-cert-file=tls.crt --tls-private-key-file=tls.key --client-ca-file=tls.crt --service-account-key-file=tls.key \
  --anonymous-auth=false --authorization-mode=AlwaysAllow --watch-cache=false \
  --disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook "$@"
next || true
