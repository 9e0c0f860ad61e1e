# shellcheck shell=sh
# Lists the runs on a host, and what each has saved.
# Inputs: RUNS_FOLDER, ORIGINALS_FILE.

cd "$RUNS_FOLDER" 2>/dev/null || exit 0
set +e
for run in [0-9]*Z-*; do
  [ -d "$run" ] || continue
  echo "run $run $(du -sk "$run" | cut -f1)"
  echo "journal $(base64 -w0 "$run/journal.jsonl")"
  echo "saved $(find "$run/files" -type f ! -name '.kubemend-*' -printf '%C@ /%P\0' | sort -zn | base64 -w0)"
  echo "created $(tr '\n' '\0' <"$run/files.created" | base64 -w0)"
  [ ! -e "$run/$ORIGINALS_FILE" ] || echo "originals :$(base64 -w0 "$run/$ORIGINALS_FILE")"
  find "$run/objects" -name '*.json' -printf 'objects %P\n'
  find "$run" -mindepth 1 -maxdepth 1 -name 'etcd*' ! -name '*.partial' -printf 'data %P\n'
done 2>/dev/null
true
