# Files are written beside their place, synced and renamed, so a power cut leaves each either old or new.

header='# Written by Garboard. Changes belong in the document of the cluster.'
queued=''

make_folder() { [ -d "$1" ] || (umask "${2:-077}" && mkdir -p "$1"); }

is_ours() { [ -f "$1" ] && read -r line <"$1" && [ "$line" = "$header" ]; }

# Queues file $1 with the text $2 and the mode $3, by default 600, unless it already has that text.
put() {
  if [ -f "$1" ] && printf %s "$2" | cmp -s - "$1"; then return; fi
  make_folder "${1%/*}"
  printf %s "$2" >"$1.garboard-new" || fail write-failed "could not write $1" 'Check for a full or read-only disk.'
  [ -z "${3:-}" ] || chmod "$3" "$1.garboard-new"
  queue "$1"
}

queue() { queued="$queued$1$newline"; }

# Moves the queued files into place, in their order.
commit() {
  [ -n "$queued" ] || return 0
  set --
  for file in $queued; do set -- "$@" "$file.garboard-new"; done
  sync "$@"
  set --
  for file in $queued; do
    mv -f "$file.garboard-new" "$file"
    set -- "$@" "${file%/*}"
  done
  sync "$@"
  queued=''
}

# Neither k3s nor systemd reads a file of this name.
set_aside() { [ ! -e "$1" ] || { mv -f "$1" "$1.before-garboard" && chmod 600 "$1.before-garboard"; }; }
