#!/bin/sh
# Install the servers that tests/service uses into FOLDER/bin, which then belongs at the end of PATH.
# Without them, the S3 tests run on moto and the test of compose.yaml is skipped.
set -eu

folder=${1:?Usage: install-test-tools.sh FOLDER}
if ! command -v micromamba >/dev/null; then
    echo "micromamba is not installed, so the optional test servers are left out." >&2
    exit 0
fi
set -- seaweedfs docker-compose
command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 ||
    set -- "$@" postgresql
[ -x "$folder/bin/weed" ] || micromamba create --yes --quiet --prefix "$folder" -c conda-forge "$@"
