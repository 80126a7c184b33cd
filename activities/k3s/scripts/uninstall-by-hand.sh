case ${1:-} in
  '') keep_volumes=false ;;
  --keep-volumes) keep_volumes=true ;;
  *) echo "Removes k3s and its data from this host. Usage: $0 [--keep-volumes]" >&2 && exit 1 ;;
esac
[ "$(id -u)" = 0 ] || exec sudo "$0" "$@"
lock
find_k3s
uninstall
