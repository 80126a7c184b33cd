#!/bin/bash
# Writes the container images that every node has, made of the static busybox $1, to the OCI archive $2.
set -eu
work=$(mktemp -d -p /run/lab)
mkdir -p "$work"/{root/{bin,www/cgi-bin},oci/blobs/sha256}
cp "$1" "$work/root/bin/"
cd "$work"
for applet in sh httpd hostname sleep cat nc env sed ls true false; do ln -s busybox root/bin/$applet; done
cat >root/bin/web <<'END'
#!/bin/sh
trap exit TERM
httpd -f -p "${PORT:-8080}" -h /www &
wait
END
cat >root/www/cgi-bin/index.cgi <<'END'
#!/bin/sh
printf 'Content-Type: text/plain\r\n\r\n'
if [ -n "$QUERY_STRING" ]; then env | sed -n "s/^$QUERY_STRING=//p"; else echo "web $WEB_VERSION $(hostname)"; fi
END
chmod +x root/bin/web root/www/cgi-bin/index.cgi

# Stores standard input as a blob, and prints the fields that describe it.
blob() {
  cat >blob
  read -r digest _ < <(sha256sum blob)
  printf '"mediaType":"application/vnd.oci.image.%s","digest":"sha256:%s","size":%s' "$1" "$digest" "$(stat -c%s blob)"
  mv blob "oci/blobs/sha256/$digest"
}
layer=$(tar -C root -c . | blob layer.v1.tar)
layer_digest=$(cut -d'"' -f8 <<<"$layer")
image() {
  config=$(blob config.v1+json <<<'{"architecture":"amd64","os":"linux","config":{"Cmd":'"$3"',
    "Env":["PATH=/bin","WEB_VERSION='"$2"'"]},"rootfs":{"type":"layers","diff_ids":["'"$layer_digest"'"]}}')
  manifest=$(blob manifest.v1+json <<<'{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json",
    "config":{'"$config"'},"layers":[{'"$layer"'}]}')
  echo '{'"$manifest"',"annotations":{"io.containerd.image.name":"lab.test/'"$1:$2"'"}}'
}
echo '{"schemaVersion":2,"manifests":['"$(image pause 1 '["sleep","2147483647"]'),$(image web 1 '["web"]'),$(image web 2 '["web"]')"']}' >oci/index.json
echo '{"imageLayoutVersion":"1.0.0"}' >oci/oci-layout
cd "$OLDPWD"
tar -C "$work/oci" -cf "$2" oci-layout index.json blobs
rm -r "$work"
