# shellcheck shell=sh
# Functions that leave a file either as it was or as it is meant to be, whichever command fails. They chain their
# commands, since `set -e` does not hold in a function whose result is tested. The kubelet loads every file in its
# folder whose name does not start with a dot, so temporary names do.
# Inputs: PARKED_FOLDER, PARKED_SUMS.
# shellcheck disable=SC2015 # What follows || is for a failure anywhere in the chain.

fail() { printf '%s\n' "$1" >&2; exit 1; }
sum_of() { summed=$(sha256sum <"$1") && echo "${summed%% *}"; }
holds() { [ "$(sha256sum <"$1")" = "$2  -" ]; }
written() { holds "$1" "$2" || { printf '%s\n' "$1 does not hold what was written to it" >&2; return 1; }; }

# copy_whole FILE COPY HASH
copy_whole() {
  partial=${2%/*}/.kubemend-partial
  mkdir -p "${2%/*}" && cp -pL "$1" "$partial" && written "$partial" "$3" && sync "$partial" &&
    mv -fT "$partial" "$2" && sync "${2%/*}" || { rm -f "$partial"; return 1; }
}

# fill TEMPORARY HASH [MODEL], from standard input. A copy of the model keeps its owner, mode and security label.
fill() { rm -f "$1" && { [ $# = 2 ] || cp -a "$3" "$1"; } && cat >"$1" && written "$1" "$2"; }

# Any later run takes a parked file for the real one, and puts it back.
park() {
  [ ! -e "$PARKED_FOLDER$1" ] || return 0
  parked_sum=$(sum_of "$1") && (umask 077; mkdir -p "$PARKED_SUMS${1%/*}") && echo "$parked_sum" >"$PARKED_SUMS$1" &&
    sync "$PARKED_SUMS$1" && copy_whole "$1" "$PARKED_FOLDER$1" "$parked_sum"
}
forget() {
  rm "$PARKED_FOLDER$1" "$PARKED_SUMS$1" && sync "$PARKED_FOLDER${1%/*}" && find "$PARKED_FOLDER" -type d -empty -delete
}

# Nothing is cut off first, so the old content can go back even on a full disk.
pour() {
  poured=$(sum_of "$1") && size=$(stat -c %s "$1") && cat "$1" 1<>"$2" && truncate -s "$size" "$2" && sync "$2" && written "$2" "$poured"
}

# overwrite TEMPORARY PATH, for a file that has to keep its inode.
overwrite() {
  if [ -e "$PARKED_FOLDER$2" ]; then release=:; else release=forget; fi
  park "$2" || return 1
  if pour "$1" "$2"; then $release "$2" && rm "$1"; return; fi
  pour "$PARKED_FOLDER$2" "$2" && $release "$2" || printf '%s\n' "The next run puts back $2 from $PARKED_FOLDER" >&2
  return 1
}

# put TEMPORARY REAL_PATH PATH. Renaming would part hard links, and fails on a file that is mounted by itself.
put() {
  [ -e "$2" ] || { mv -fT "$1" "$2"; return; }
  names=$(stat -c %h "$2") || return 1
  { [ "$names" = 1 ] && mv -fT "$1" "$2" 2>/dev/null; } || overwrite "$1" "$3"
}

# replace PATH HASH, from standard input. The dot saves a line break that ends the name.
replace() {
  ! holds "$1" "$2" || return 0
  real=$(readlink -f "$1" && echo .) && real=${real%??} && temporary=${real%/*}/.kubemend-new || return 1
  fill "$temporary" "$2" "$real" && sync "$temporary" && put "$temporary" "$real" "$1" && sync "${real%/*}/" ||
    { rm -f "$temporary"; return 1; }
}
