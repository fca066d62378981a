#!/bin/sh
# Run by `sluice install-sdks` in the SDK directory. A copy of each list marks what is installed already.
# shellcheck disable=SC2317 # provide calls the two installers by name
set -eu
status=0

say() { echo "sluice: $*" >&2; }

install_node() { npm ci --ignore-scripts --no-audit --no-fund --loglevel=error; }

# Debian's python3 comes without pip, but can make an environment that has it.
install_python() {
    rm -rf python pip && python3 -m venv pip &&
        pip/bin/pip install --quiet --disable-pip-version-check --target python -r requirements.txt && rm -rf pip
}

# Usage: provide LANGUAGE PROGRAM LIST
provide() {
    if [ -f "$3.installed" ] && [ "$(cat "$3")" = "$(cat "$3.installed")" ]; then
        return
    elif ! command -v "$2" >/dev/null; then
        say "There is no $2, so $1 functions get no AWS SDK. Install it, and run 'sluice install-sdks' again."
    elif say "Installing the AWS SDK for $1 functions in $PWD" && "install_$1"; then
        cp "$3" "$3.installed"
    else
        status=1
    fi
}

provide node npm package-lock.json
provide python python3 requirements.txt
exit $status
