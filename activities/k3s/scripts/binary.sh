# The k3s binary. To fetch one, given: tag, checksum, delivery, url, shown_url and the three download_* proxy settings.

identity_of() { stat -Lc %i-%s-%Y "$1"; }

# Sets $version. Running the binary is slow, so its tag is on record for as long as it is the same file.
read_version() {
  version=''
  [ -x "$k3s" ] || return 0
  if [ -f "$state/binary" ] && IFS=' ' read -r identity version <"$state/binary" &&
    [ "$identity" = "${1:-$(identity_of "$k3s")}" ]; then return; fi
  version=$("$k3s" --version 2>/dev/null) || :
  version=${version#* version } && version=${version%%[[:space:]]*}
}

is_intact() { [ -f "$1" ] && sum=$(sha256sum <"$1") && [ "${sum%% *}" = "$checksum" ]; }

# The URL may hold a password, so it goes in on standard input.
download() (
  export http_proxy="$download_http_proxy" https_proxy="$download_https_proxy" no_proxy="$download_no_proxy"
  if has curl; then
    printf 'url = "%s"\n' "$url" | curl --disable --config - --fail --silent --show-error --location --globoff \
      --connect-timeout 4 --speed-limit 1024 --speed-time 30 --max-time 420 --output "$1"
  else
    printf '%s\n' "$url" | wget --input-file - --quiet --tries 1 --dns-timeout 4 --connect-timeout 4 \
      --read-timeout 30 --output-document "$1"
  fi
)

# Leaves the release, verified, at $staged, unless it is the installed binary. A failure leaves nothing.
stage_binary() {
  staged=$bin/.k3s-staged-$tag
  if is_intact "$staged"; then return; fi
  if is_intact "$k3s" && [ -x "$k3s" ]; then
    rm -f "$staged"
    return
  fi
  made_bin=false
  [ -d "$bin" ] || made_bin=true
  make_folder "$bin" 022
  undo() {
    rm -f "$bin/.k3s-partial"
    ! $made_bin || rmdir "$bin"
  }
  if [ "$delivery" = upload ]; then
    cat >"$bin/.k3s-partial" || fail write-failed "could not write to $bin" 'Check for a full or read-only disk.'
  else
    has curl || has wget ||
      fail no-downloader 'the host has neither curl nor wget' 'Install one, or let the service upload the binary.'
    download "$bin/.k3s-partial" || fail_for_now download-failed "the host could not download $shown_url" \
      'Check its way out and its proxy settings, or let the service upload the binary.'
  fi
  is_intact "$bin/.k3s-partial" || fail bad-checksum "$shown_url does not match its published checksum" \
    'Check the download source, and any proxy on the way.'
  chmod 755 "$bin/.k3s-partial"
  [ ! -e /sys/fs/selinux/enforce ] || chcon -u system_u -r object_r -t container_runtime_exec_t "$bin/.k3s-partial" || :
  sync "$bin/.k3s-partial"
  for file in "$bin"/.k3s-staged-*; do [ ! -e "$file" ] || rm "$file"; done
  mv "$bin/.k3s-partial" "$staged"
  undo() { :; }
}

use_staged_binary() {
  [ ! -f "$bin/.k3s-staged-$tag" ] || mv -f "$bin/.k3s-staged-$tag" "$k3s"
  put "$state/binary" "$(identity_of "$k3s") $tag$newline"
}

stage_release() {
  fence
  stage_binary
  record_claim
}
