# shellcheck shell=sh
# Moves a member's data from DATA_DIR and WAL_DIR into RUN_FOLDER. Nothing is deleted. The folders that settings name
# stay, since each may be a mount point or a link.

member=$DATA_DIR/member; wal=$(readlink -m "$WAL_DIR")
logs() { [ ! -d "$wal" ] || find "$wal" -maxdepth 1 -name '*.wal' "$@"; }
if [ -n "$([ ! -e "$member" ] || ls -A "$member/"; logs)" ]; then
  aside=$(mkdir -p "$RUN_FOLDER"; mktemp -d "$RUN_FOLDER/etcd-set-aside.XXXX")/member
  if [ -L "$member" ] || mountpoint -q "$member"; then
    mkdir "$aside"; find "$member/" -mindepth 1 -maxdepth 1 -exec mv -t "$aside" {} +
  elif [ -e "$member" ]; then mv "$member" "$aside"
  fi
  if [ -n "$(logs)" ]; then
    if [ -e "$aside/wal" ] || [ -L "$aside/wal" ]; then mv "$aside/wal" "$aside/wal.former"; fi
    mkdir -p "$aside/wal"; logs -exec mv -t "$aside/wal" {} +
  fi
fi
