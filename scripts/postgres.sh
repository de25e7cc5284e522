#!/usr/bin/env bash
# A throwaway PostgreSQL cluster on loopback, from Debian's package.
#
#   postgres.sh start|stop|restart DIR PORT
#
# URL: postgresql://keel@127.0.0.1:PORT/postgres. `restart` is abrupt, like a crash.
set -euo pipefail

[[ $# == 3 && $3 =~ ^[0-9]+$ ]] || { echo "usage: $0 start|stop|restart DIR PORT" >&2; exit 2; }
mkdir -p "$2"
dir=$(realpath "$2") port=$3
bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
[[ -x $bin/initdb ]] || { echo "PostgreSQL is not installed: apt-get install postgresql" >&2; exit 1; }

# PostgreSQL refuses to run as root.
as_owner() { if [[ $EUID == 0 ]]; then runuser -u postgres -- "$@"; else "$@"; fi; }
control() { as_owner "$bin/pg_ctl" --silent --wait -D "$dir/data" "$@"; }
start() {
    control -l "$dir/log" -o "-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=400" start
}

cd "$dir"
[[ $EUID != 0 ]] || chown postgres "$dir"
case $1 in
start)
    [[ -d data ]] || as_owner "$bin/initdb" -D data -U keel -A trust -E UTF8 --no-sync >/dev/null
    start
    ;;
stop) control -m fast stop ;;
restart) control -m immediate stop && start ;;
*) echo "usage: $0 start|stop|restart DIR PORT" >&2; exit 2 ;;
esac
