#!/bin/sh
# Installs those of the programs that the tests drive which are missing. Elsewhere than on Debian it only names them.
set -eu

missing=
for program in chromium docker-compose strace; do
    command -v "$program" >/dev/null || missing="$missing $program"
done
command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Some tests need these programs on PATH:$missing" >&2
    exit 0
fi
echo "Installing for the tests:$missing"
[ "$(id -u)" = 0 ] && as_root= || as_root=sudo
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
