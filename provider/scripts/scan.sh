# shellcheck shell=sh
# Prints the files under "$@" that match ADDRESSES or hold a certificate. A file's name may hold any byte but NUL, so
# lists are ended by that, and kept and printed in base64.
# Inputs: the expressions ADDRESSES, BUNDLE and GENERATED; TIME_LIMIT; LARGEST_FILE.

set +e
items() { printf %s "$1" | base64 -d; }
each() { xargs -0r "$@" 2>/dev/null; }
found=$({
  timeout -s KILL "$TIME_LIMIT" find -L "$@" \( -name '.kubemend-*' -o -name '*.log' \
    -o -path /etc/alternatives -o -path /etc/pki/ca-trust/extracted -o -path '/etc/ssl/certs/*' -xtype l \) -prune \
    -o -type f -size +0 \( -size "+${LARGEST_FILE}c" -printf 'large %p\0' -o -print0 \) 2>/dev/null
  [ $? != 137 ] || printf '\0late\0'
} | sort -zu | base64 -w0)
small() { items "$found" | grep -z '^/'; }
echo "late $(items "$found" | grep -czx late)"
echo "large $(items "$found" | grep -cz '^large ')"
echo "binary $(small | each grep -ILZ '' | grep -cz '')"
hits=$({
  small | each grep -IliZE -e "$ADDRESSES"
  small | each grep -IlZF 'BEGIN CERTIFICATE-' | each grep -LZzE "$BUNDLE"
} | base64 -w0)
targets=$(items "$hits" | each readlink -mz | base64 -w0)
printf 'hits %s\ntargets %s\ncontents ' "$hits" "$targets"
# This prints each file's name and then the whole of it.
items "$targets" | grep -zvE "$GENERATED" | sort -zu | each grep -aHZz '' | base64 -w0
