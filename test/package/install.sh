#!/bin/sh
# Installs Garboard as users do, from `npm pack` and from a git URL, each into an empty folder outside the checkout.
# Each copy then creates a cluster in the lab. The lab has no route to a registry, so this is no lab suite.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The working tree as it is, committed or not.
git init --quiet "$scratch/source"
git --git-dir="$scratch/source/.git" --work-tree=. add --all
git -C "$scratch/source" -c user.name=test -c user.email=test@example.com commit --quiet --message test
git -C "$scratch/source" reset --quiet --hard
ln -s "$PWD/node_modules" "$scratch/source/node_modules"
tarball=$(cd "$scratch/source" && npm pack --silent --pack-destination "$scratch")

install() {
  mkdir "$scratch/$1"
  npm install --prefix "$scratch/$1" --no-audit --no-fund --loglevel=warn "$2"
}
install packed "$scratch/$tarball"
install cloned "git+file://$scratch/source"
rm -rf "$scratch/source"

npm run -s lab -- run -- node --import tsx test/package/installed.ts "$scratch/packed" "$scratch/cloned"
