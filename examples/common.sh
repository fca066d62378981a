#!/usr/bin/env bash
# What every examples/NAME/run begins with. It works in the example's folder, and leaves nothing behind.
#
#   start_sluice [FLAG...]   serves on a free port, with the example's sluice.yaml if it has one, and exports
#                            the endpoint and keys for the AWS SDKs
#   python                   has boto3
#   sluice                   the program
#
# SLUICE_BINARY and EXAMPLE_PYTHON name ones to use; otherwise both are built on first use.
set -euo pipefail

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
if [[ -z ${SLUICE_BINARY-} ]]; then
    "$repository/scripts/install-packages" build >&2
    make --silent -C "$repository" all >&2
    SLUICE_BINARY=$repository/build/sluice
fi
if [[ -z ${EXAMPLE_PYTHON-} ]]; then
    make --silent -C "$repository" build/venv/ready >&2
    EXAMPLE_PYTHON=$repository/build/venv/bin/python
fi
binary=$(realpath "$SLUICE_BINARY")
PATH=$(dirname "$EXAMPLE_PYTHON"):$PATH
cd "$(dirname "$0")"

# The user's own settings reach neither the server nor the example.
unset "${!AWS_@}" "${!SLUICE_@}"
scratch=$(mktemp -d)
export SLUICE_RUNTIME_DIR=$scratch/run AWS_EC2_METADATA_DISABLED=true PYTHONDONTWRITEBYTECODE=1
export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null no_proxy=127.0.0.1,localhost

server=
finish() {
    local status=$?
    if [[ $server ]]; then
        kill "$server" || true
        wait "$server" || status=1
        ((status == 0)) || cat "$scratch/log" >&2
    fi
    rm -rf "$scratch"
    exit "$status"
}
trap finish EXIT

sluice() { "$binary" "$@"; }

start_sluice() {
    local config=() exports
    [[ -f sluice.yaml ]] && config=(--config sluice.yaml)
    "$binary" serve --listen 127.0.0.1:0 --data "$scratch/data" "${config[@]}" "$@" >/dev/null 2>"$scratch/log" &
    server=$!
    until exports=$(sluice env 2>/dev/null); do
        kill -0 "$server"
        sleep 0.05
    done
    eval "$exports"
}
