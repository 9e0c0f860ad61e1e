# shellcheck shell=sh
# Prints a member's *.snap file, and the records of its log that follow it.
# Inputs: the folders SNAP and WAL; the awk program PICK_RECORDS; FROM, an index in 16 hex digits. If that is empty,
# it starts at the newest *.snap file but the SKIPPED newest.

# In a name, the second number is an index.
named() { grep -xE "[0-9a-f]{16}-[0-9a-f]{16}[.]$1" || [ $? = 1 ]; }
files=$(for folder in "$SNAP" "$WAL"; do [ ! -e "$folder" ] || ls "$folder"/ || exit; done)
snapshots=$(echo "$files" | named snap); logs=$(echo "$files" | named wal)
pack() { gzip -1 | base64 -w0; echo; }
from=${FROM:-0000000000000000}
snapshot=$([ -n "$FROM" ] || echo "$snapshots" | head -n "-$SKIPPED" | tail -n 1)
if [ -n "$snapshot" ]; then
  from=$(echo "$snapshot" | cut -c18-33)
  printf '%s ' snapshot "$snapshot" "$(stat -Lc %s "$SNAP/$snapshot")"; pack <"$SNAP/$snapshot"
fi
logs=$(echo "$logs" | awk -v from="x$from" '("x" substr($0, 18, 16)) <= from { all = "" } { all = all " " $0 } END { print all }')
for name in $logs; do
  file=$WAL/$name
  total=$(stat -Lc %s "$file")
  parts=$({ od -An -v -tx8 -w1024 "$file" || echo failed; echo; echo; } | awk -v total="$total" "$PICK_RECORDS")
  parts=$(echo "$parts" | sort -k1,1n -k2,2nr | sort -snu)
  echo "$parts" | while read -r offset length; do
    printf '%s ' part "$name" "$length" "$offset"
    dd if="$file" iflag=skip_bytes,count_bytes bs=64k skip="$offset" count="$length" status=none | pack
  done
done
