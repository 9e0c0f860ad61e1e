# shellcheck shell=sh
# Holds LOCK_FILE, in STATE_FOLDER, for HOLDER, and prints LOCKED. Each line of input then goes into the journal in
# RUN_FOLDER. It lets go when the input ends, or after SILENCE seconds without a line.
# shellcheck disable=SC2015,SC2016 # A journal that cannot be written ends no run. The inner shell expands its own.

umask 077; mkdir -p "$STATE_FOLDER"; chmod 700 "$STATE_FOLDER"
exec 9>>"$LOCK_FILE"
flock -w 2 9 || { echo "held $(cat "$LOCK_FILE")"; exit 1; }
printf %s "$HOLDER" >"$LOCK_FILE"
echo "$LOCKED"
while line=$(timeout "$SILENCE" sh -c 'IFS= read -r line && printf %s "$line"'); do
  [ -z "$line" ] || { mkdir -p "$RUN_FOLDER" && printf '%s\n' "$line" >>"$RUN_FOLDER/journal.jsonl"; } || true
done
