set -euo pipefail
FILES=/usr/libexec/okd-stand-in/files
MASTER=/etc/origin/master
NODE=/etc/origin/node

own_address() { ip -o -4 route get 198.18.0.1 | sed 's/.* src \([^ ]*\).*/\1/'; }

# Copies one of FILES, with each @WORD@ replaced by the variable of that name.
render() {
  local text word
  text=$(cat "$FILES/$1")
  for word in $(grep -o '@[A-Z_]*@' <<<"$text" | tr -d @); do text=${text//@$word@/${!word}}; done
  install -D -m 600 /dev/stdin "$2" <<<"$text"
}

# Unpacks what `certificates` printed, one bundle to a line.
unpack() { while read -r bundle; do base64 -d <<<"$bundle" | tar -x -C /; done; }
