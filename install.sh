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
project="$(dirname "$0")[dev]"

# PyTorch's usual build needs driver 580 and compute capability 7.5. Older ones need CUDA 12's.
backend=
gpu=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null) || gpu=
if [[ $gpu =~ ^([0-9]+)[0-9.]*,\ ([0-9]+)\.([0-9]) ]]; then
    driver=${BASH_REMATCH[1]} capability=${BASH_REMATCH[2]}${BASH_REMATCH[3]}
    if ((driver >= 525 && (driver < 580 || capability < 75))); then
        backend=$( ((capability < 100)) && echo cu126 || echo cu128)
    fi
fi

if [ -n "$backend" ]; then
    echo "This GPU and its driver need PyTorch's $backend build."
    "$environment/bin/pip" install --quiet uv
    "$environment/bin/uv" pip install --quiet --python "$environment/bin/python" \
        --torch-backend="$backend" --reinstall-package torch --reinstall-package torchvision \
        -e "$project"
else
    "$environment/bin/pip" install --quiet -e "$project"
fi

# Meta-World pins MuJoCo 3.3, but runs on the MuJoCo 4 that the segmenter's training needs.
"$environment/bin/pip" install --quiet --no-deps 'metaworld>=3.1.2,<3.2'

if command -v nvidia-smi >/dev/null; then
    "$environment/bin/python" -m semaug.utils.devices
fi
