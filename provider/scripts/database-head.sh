# shellcheck shell=sh
# shellcheck disable=SC2086,SC2046 # Numbers lose their padding by being split.
# Prints the meta pages and the root page of the bbolt file DATABASE.
# The newer of the two meta pages names the root page. Two commits later, which is 0.2 s on a busy member, that page
# holds something else. So the host follows the pointers itself, and keeps the pages only if no commit came between.
# It judges nothing: of a file that makes no sense it sends the start.

file=$DATABASE
[ -e "$file" ] || exit 0
number() { od -An -j "$1" -N "$2" -td"$2" "$file"; }
commits() { echo $(number 64 8) $(number $((size + 64)) 8); }
length=$(stat -Lc %s "$file"); size=0
[ $length -lt 80 ] || size=$(number 24 4)
if [ $size -lt 512 ] || [ $size -gt 65536 ] || [ $length -lt $((2 * size)) ]; then
  echo $length; head -c 80 "$file" | base64; exit
fi
size=$((size))
for _ in $(seq 100); do
  set -- $(commits)
  root=$(($(number $(($2 > $1 ? size + 32 : 32)) 4)))
  children=$(od -An -v -j $((root * size)) -N 256 -w16 -tu4 "$file" 2>/dev/null |
    awk 'NR == 1 && $3 % 65536 == 1 { left = int($3 / 65536); next } left-- > 0 { print $3 }')
  pages=$(for page in 0 1 $root $children; do dd if="$file" bs=$size skip=$page count=1 || :; done | base64)
  if [ "$(commits)" = "$1 $2" ]; then stat -Lc %s "$file"; echo "$pages"; exit; fi
done
printf '%s changes too fast to be read.\n' "$file" >&2; exit 1
