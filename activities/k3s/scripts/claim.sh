# Given: claim_id, claim_epoch, claim_cluster, claim_node, take_over.

# Takes the lock, and refuses to go on for another cluster or an overtaken operation. Changes nothing.
fence() {
  lock || fail_for_now host-busy 'another change of this host is still running'
  find_k3s
  held_id='' held_epoch=0 held_cluster='' held_node=''
  [ -f "$state/claim" ] || return 0
  { read -r held_id && read -r held_epoch && read -r held_cluster && read -r held_node; } <"$state/claim" || :
  if [ "$held_id" != "$claim_id" ]; then
    $take_over || fail host-claimed "the host is node $held_node of another cluster, named $held_cluster" \
      'Remove it from that cluster, or take that cluster over with adopt: true.'
  elif [ "$held_epoch" -gt "$claim_epoch" ]; then
    fail stale-operation 'a later operation has already changed this host' 'Run the command again.'
  fi
}

record_claim() {
  [ "$held_id $held_epoch $held_node" != "$claim_id $claim_epoch $claim_node" ] || return 0
  [ ! -d "$state/once" ] || rm -rf "$state/once"
  put "$state/claim" "$claim_id$newline$claim_epoch$newline$claim_cluster$newline$claim_node$newline"
  commit
}

claim() {
  fence
  record_claim
}

# Like claim, for work that needs k3s to be there.
claim_installed() {
  fence
  [ -n "$unit" ] || fail not-installed 'k3s is not installed on this host' 'Run apply to install it.'
  record_claim
}

# Some steps must not be repeated within one operation. The next operation's claim clears these marks.
is_done() { [ -f "$state/once/$1" ]; }

mark_done() {
  put "$state/once/$1" "${2:-}"
  commit
}
