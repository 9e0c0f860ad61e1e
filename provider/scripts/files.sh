# shellcheck shell=sh
# files PATH...: prints a list of sizes, and then all contents in one piece, since a process for each file would be
# most of the time that reading a host takes.
# Input: LARGEST_FILE, in bytes.

files() {
  [ $# -gt 0 ] || return 0
  { list=$({ find -L "$@" -maxdepth "${depth:-6}" -name '.kubemend-*' -o -path '*/haproxy/errors' -prune -o \
    -type f \( -size "+${LARGEST_FILE}c" -printf 'oversized %p\0' -o -printf 'file %s %m %U:%G %D:%i %T@ %p\0' \) 2>&4
    [ $? -le 1 ] || echo "fault find did not run to its end" >&4; } | base64 -w0); } 4>&1 || echo "fault base64 failed"
  [ -n "$list" ] || return 0
  printf 'files %s :' "$list"
  printf %s "$list" | base64 -d | sed -zn 's,^file [^/]*,,p' | xargs -r0 cat 2>/dev/null | base64 -w0; echo
}
