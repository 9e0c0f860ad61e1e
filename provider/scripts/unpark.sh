# shellcheck shell=sh
# Puts back the parked files in "$@". It follows replace.sh.
# A copy without a hash was not made in one piece. If the file still starts with all of it, the file is the real one.

for parked; do
  path=${parked#"$PARKED_FOLDER"}
  if [ -e "$PARKED_SUMS$path" ]; then
    sum=$(cat "$PARKED_SUMS$path"); read=$(sum_of "$parked")
    [ "$read" = "$sum" ] || fail "$parked, the real $path, is damaged. Put the right content there, or delete it to keep $path as it is."
  else
    sum=$(sum_of "$parked"); size=$(stat -c %s "$parked"); start=$(head -c "$size" "$path" | sha256sum)
    [ "$start" != "$sum  -" ] || continue
  fi
  replace "$path" "$sum" <"$parked"
done
