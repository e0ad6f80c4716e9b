#!/bin/bash
# Runs tools/golden.py on aarch64 under qemu, with the libraries of Raspberry Pi OS Bookworm and with current ones.
# Needs Debian 12 with qemu-user-static. What it fetches is kept in .venv-arm.
set -euo pipefail
cd "$(dirname "$0")/.."
arm=$PWD/.venv-arm

if [ ! -e "$arm/root/usr/bin/python3.11" ]; then
    mkdir -p "$arm"/{lists,cache/archives}/partial "$arm/root"
    touch "$arm/status"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
        -o "Dir::State::lists=$arm/lists" -o "Dir::State::status=$arm/status" -o "Dir::Cache=$arm/cache")
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends python3.11 libstdc++6 >/dev/null
    for package in "$arm"/cache/archives/*.deb; do dpkg-deb -x "$package" "$arm/root"; done
fi

# pip reads packages' conditions by its own Python, whatever version it is asked to install for.
[ -x "$arm/tools/bin/pip" ] || /usr/bin/python3 -m venv "$arm/tools"

check() {
    local folder=$arm/$1
    shift
    [ -d "$folder" ] || "$arm/tools/bin/pip" install -q --no-compile --target "$folder" --python-version 3.11 \
        --only-binary :all: --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 "$@"
    env -u OPENBLAS_CORETYPE PYTHONPATH="$folder:agent" \
        qemu-aarch64-static -cpu cortex-a72 -L "$arm/root" "$arm/root/usr/bin/python3.11" -B -m tools.golden
}
check bookworm numpy==1.24.2 opencv-python-headless==4.11.0.86
check current numpy opencv-python-headless
