# shellcheck shell=sh
# shellcheck disable=SC2086,SC2046 # Lists are split into words, and patterns expanded, on purpose.
# shellcheck disable=SC2016 # dpkg-query and the inner shell expand their own.
# Lists the PROGRAMS on PATH, the files in the PLACES and in "$@", and the packages that own them.

found=$(
  for program in $PROGRAMS; do command -v "$program" || true; done
  for place in $PLACES "$@"; do [ ! -e "$place" ] || find -L "$place" -maxdepth 4 -type f || exit; done
)
paths=$(printf '%s\n' "$found" | sort -u)
[ -n "$paths" ] || exit 0
printf '%s\n' "$paths" | xargs -rd '\n' stat -Lc 'file %s %a %n'
printf '%s\n' "$paths" | while read -r path; do [ ! -L "$path" ] || printf 'link %s\t%s\n' "$path" "$(readlink -f "$path")"; done
# dpkg may know /usr/bin/x as /bin/x. Both tools fail on a file that no package owns, so each first lists what it must know.
if command -v dpkg-query >/dev/null; then
  dpkg-query -W -f 'package ${Package} ${Version}\n'
  printf '%s\n' "$paths" | sed 'p; s,^/usr,,' | xargs -rd '\n' sh -c 'dpkg-query -S "$@" 2>/dev/null || [ $? = 1 ] || echo failed' - | sed 's/^/owner /'
elif command -v rpm >/dev/null; then
  rpm -q rpm >&2
  printf '%s\n' "$paths" | while read -r path; do
    owner=$(rpm -qf --qf '%{NAME} %{VERSION}-%{RELEASE}' "$path") || continue
    printf 'owner %s: %s\npackage %s\n' "${owner%% *}" "$path" "$owner"
  done
fi
