#!/usr/bin/env bash
# checks/lerobot.sh [SOURCE EXPORT]
#
# Has LeRobot itself read an export of SOURCE, and train ACT on it for a few steps. Without
# arguments it exports simulated episodes first. Run it with semaug's environment active.
# LeRobot gets one of its own, at LEROBOT_ENV, made with LEROBOT_PYTHON (3.12 or later).
set -euo pipefail
here=$(dirname "$0")
lerobot=${LEROBOT_ENV:-$HOME/.cache/semaug-lerobot}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [ ! -x "$lerobot/bin/lerobot-train" ]; then
    "${LEROBOT_PYTHON:-python3.12}" -m venv "$lerobot"
    "$lerobot/bin/pip" install --quiet 'lerobot[dataset,training]==0.6.1'
fi

if [ $# = 0 ]; then
    set -- simulator "$work/export"
    semaug augment data.demonstrations=6 export="$2" output_dir="$work/run" cache_dir="$work/cache"
fi
python "$here/expected.py" "$1" "$2" "$work/expected.npz"

# LeRobot would ask the Hub for any file that is missing.
export HF_HUB_OFFLINE=1 HF_DATASETS_CACHE=$work/datasets
unset PYTHONPATH
"$lerobot/bin/python" "$here/read_with_lerobot.py" "$2" "$work/expected.npz"
"$lerobot/bin/lerobot-train" --dataset.repo_id=local/export --dataset.root="$2" \
    --policy.type=act --policy.device=cpu --policy.push_to_hub=false \
    --policy.pretrained_backbone_weights=null --policy.chunk_size=8 --policy.n_action_steps=8 \
    --steps=3 --log_freq=1 --batch_size=2 --num_workers=0 --save_checkpoint=false \
    --output_dir="$work/act"
echo "LeRobot reads the export, and trains on it."
