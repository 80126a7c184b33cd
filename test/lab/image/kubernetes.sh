#!/bin/sh
# Puts the Kubernetes programs in $1/bin.
set -eu
version=1.34.3
if command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge \
    kubernetes-server=$version kubernetes-node=$version kubernetes-client=$version
  exit
fi
mkdir -p "$1/bin"
cd "$1/bin"
for program in kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy kubectl; do
  url=https://dl.k8s.io/release/v$version/bin/linux/amd64/$program
  curl -fsSLO "$url"
  echo "$(curl -fsSL "$url.sha256")  $program" | sha256sum --check --quiet
  chmod +x $program
done
