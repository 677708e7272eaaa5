#!/usr/bin/env bash
# Installs semaug and its test tools into .venv, or into the folder given.
set -euo pipefail
environment=${1:-"$(dirname "$0")/.venv"}

# MuJoCo renders through EGL, in software where there is no GPU.
rendering=(libegl1 libgl1 libgl1-mesa-dri)
if command -v apt-get >/dev/null && ! dpkg -s "${rendering[@]}" >/dev/null 2>&1; then
    echo "Installing ${rendering[*]} for the simulator."
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root apt-get install -y -qq "${rendering[@]}" >/dev/null
fi

echo "Installing semaug into $environment. PyTorch makes that several GB."
python3 -m venv "$environment"
"$environment/bin/pip" install --quiet -e "$(dirname "$0")[dev]"
