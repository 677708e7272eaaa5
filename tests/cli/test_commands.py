import json
import subprocess
import sys

import av
import pytest
import torch
from PIL import Image

from semaug import load_policy
from semaug.editors.small import SmallEditor
from semaug.models.checkpoint import load_model, read_checkpoint
from semaug.store.shards import Shard
from tests.support import lerobot
from tests.support.chat_server import serving

pytestmark = pytest.mark.slow

BRIEF = ("trainer.max_steps=3", "data.batch_size=4", "data.workers=0")
DEMO = (*BRIEF, "data.demonstrations=5", "rollouts.episodes=2", "rollouts.videos=1")


@pytest.fixture
def own(tmp_path):
    """The settings for a brief run on a dataset, in a folder that Hydra's grammar can't spell."""
    path = lerobot.write(tmp_path / "données (1)")
    return (f"data.path={path}", "augment=none", "model=rt1_small", *BRIEF)


def test_the_demo_trains_and_eval_needs_only_its_checkpoint(semaug, tmp_path, capsys):
    trained = semaug("train", "run", *DEMO)
    assert (trained["edits/made"], trained["edits/rejected"]) == (4, 0)
    shown = capsys.readouterr().out
    assert "stack the green cube on the blue cube" in shown
    picture = tmp_path / "run/before_after.png"
    assert str(picture) in shown
    with Image.open(picture) as image:
        assert image.height > image.width / 2

    checkpoint = f"checkpoint={tmp_path}/run/last.ckpt"
    with pytest.raises(SystemExit, match="threads must be 1 or more"):
        semaug("eval", "scored", checkpoint, "threads=0")
    scored = semaug("eval", "scored", checkpoint, "rollouts.episodes=2", "threads=1")
    assert scored == {name: value for name, value in trained.items() if name.startswith("success")}
    assert scored["success/unseen_low"] <= scored["success/unseen"] < scored["success/unseen_high"]
    with av.open(next((tmp_path / "scored/videos").glob("unseen_0_*.mp4"))) as video:
        assert len(list(video.decode())) > 16

    again = semaug("train", "again", *DEMO, "seed=1")
    assert (again["edits/made"], again["edits/cached"]) == (0, 4)


def test_a_sweep_gives_each_job_a_folder(semaug, tmp_path):
    semaug("train", "sweep", *DEMO, "rollouts.episodes=0", "-m", "augment=none,instruction")
    recipes = [load_model(tmp_path / f"sweep/{n}/last.ckpt").record.imagination for n in (0, 1)]
    assert (recipes[0], recipes[1]["recipe"]["name"]) == (None, "instruction")


def test_eval_scores_the_held_out_recordings(semaug, own, tmp_path):
    trained = semaug("train", "run", *own)
    checkpoint = f"checkpoint={tmp_path}/run/last.ckpt"
    assert semaug("eval", "scored", checkpoint) == trained
    assert {"action/mae", "action/mae/count", "action/mae_still/gripper"} <= set(trained)
    assert "on 1 held-out episode\n" in (tmp_path / "scored/report.md").read_text()

    with pytest.raises(SystemExit, match="names no simulator"):
        semaug("eval", "simulated", checkpoint, "+rollouts.tasks.other=wave")
    other = lerobot.write(tmp_path / "other", cameras=lerobot.CAMERAS[:1])
    with pytest.raises(SystemExit, match="was trained with the cameras"):
        semaug("eval", "unfit", checkpoint, f"data.path={other}")

    (tmp_path / "données (1)").rename(tmp_path / "moved")
    with pytest.raises(SystemExit, match="no longer at"):
        semaug("eval", "lost", checkpoint)
    assert semaug("eval", "found", checkpoint, f"data.path={tmp_path}/moved") == trained


def test_the_success_detector_trains_on_the_same_data(semaug, tmp_path, random_clip):
    trained = semaug("train", "run", *DEMO, "model=success_detector", f"model.clip={random_clip}")
    scored = semaug("eval", "scored", f"checkpoint={tmp_path}/run/last.ckpt", "rollouts.episodes=2")
    assert scored["auroc/unseen"] == trained["auroc/unseen"]
    assert trained["edits/made"] == 4


def test_fine_tuning_starts_from_a_checkpoint_at_rosies_rate(semaug, own, tmp_path):
    semaug("train", "first", *own)
    start = f"init_from={tmp_path}/first/last.ckpt"
    semaug("train", "tuned", *own, "model=rt1", "experiment=finetune", start)
    before, after = (read_checkpoint(tmp_path / name / "last.ckpt") for name in ("first", "tuned"))
    assert after["optimizer_states"][0]["param_groups"][0]["lr"] == 1e-6
    name = "transformer.head.weight"
    assert 0 < (after["state_dict"][name] - before["state_dict"][name]).abs().max() < 1e-5
    assert load_policy(tmp_path / "tuned/last.ckpt").spec.fps == 30
    assert "Started from a model: Trained on" in (tmp_path / "tuned/report.md").read_text()


def test_a_folder_goes_on_with_its_own_run_and_refuses_another(semaug, own, tmp_path):
    first = semaug("train", "run", *own)
    assert semaug("train", "run", *own) == first
    semaug("train", "run", *own, "trainer.max_steps=5")
    assert read_checkpoint(tmp_path / "run/last.ckpt")["global_step"] == 5
    with pytest.raises(SystemExit, match="differs in 'seed'"):
        semaug("train", "run", *own, "seed=1")
    assert json.loads((tmp_path / "run/settings.json").read_text())["seed"] == 0

    (vetoes := tmp_path / "vetoes.txt").write_text(f"semaug vetoes 1\n{'a' * 32}")
    semaug("train", "strict", *own, f"data.vetoes={vetoes}")
    vetoes = vetoes.rename(tmp_path / "moved.txt")
    semaug("train", "strict", *own, f"data.vetoes={vetoes}")
    vetoes.write_text(f"semaug vetoes 1\n{'b' * 32}")
    with pytest.raises(SystemExit, match="differs in 'vetoes'"):
        semaug("train", "strict", *own, f"data.vetoes={vetoes}")


def test_the_editors_training_resumes_after_a_crash(semaug, tmp_path, monkeypatch):
    from semaug.training.small_editor.module import EditorTraining

    brief = ("experiment=editor", "trainer.max_steps=4", "checkpoint_every=2", "data.batch_size=2")
    brief += ("model.widths=[8,16]", "trainer.accelerator=cpu", "trainer.precision=32-true")
    semaug("train", "whole", *brief)
    step, taken = EditorTraining.training_step, []

    def crash_once(model, batch, number):
        taken.append(number)
        if taken == [0, 1, 2, 3]:
            raise MemoryError
        return step(model, batch, number)

    monkeypatch.setattr(EditorTraining, "training_step", crash_once)
    with pytest.raises(MemoryError):
        semaug("train", "broken", *brief)
    semaug("train", "broken", *brief)
    assert taken == [0, 1, 2, 3, 2, 3]
    whole, broken = (tmp_path / name for name in ("whole", "broken"))
    torch.testing.assert_close(
        *(read_checkpoint(run / "last.ckpt")["state_dict"] for run in (whole, broken)),
        rtol=0,
        atol=0,
    )
    assert SmallEditor(str(broken / "small.safetensors")).swatch("wooden table", 0).std() > 0


def test_importing_the_package_loads_no_torch():
    code = "import sys, semaug, semaug.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_target_task_is_enough(semaug, tmp_path):
    task = "stack the red cube on the green cube"
    trained = semaug("train", "run", *DEMO, "rollouts.episodes=0", f"augment.target_task={task}")
    made = [Shard(path).episode() for path in (tmp_path / "cache").rglob("*.tar")]
    assert [one.instruction for one in made if one.provenance] == [task] * trained["edits/made"]
    assert trained["edits/made"] == 4


@pytest.mark.parametrize(
    ("preset", "shown"), [("texture", "Editor: texture"), ("per_frame", "every frame separately")]
)
def test_a_preset_is_named_in_the_report(semaug, tmp_path, preset, shown):
    trained = semaug("train", "run", *DEMO, "rollouts.episodes=0", f"preset={preset}")
    assert trained["edits/made"] >= 4
    assert shown in (tmp_path / "run/report.md").read_text()


def test_an_llm_lists_the_prompts_once_and_its_key_is_never_saved(semaug, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "key-for-this-test")
    with serving("- red tablecloth\n- blue tablecloth") as (url, requests):
        chosen = ("llm=openai", f"llm.url={url}", "llm.model=any", "rollouts.episodes=0")
        chosen += ("augment=background", "augment.suggest=2 tablecloths")
        runs = [semaug("train", folder, *DEMO, *chosen) for folder in ("run", "again")]
    assert (runs[0]["edits/made"], runs[1]["edits/made"], len(requests)) == (8, 0, 1)
    # A lock may be released at any moment.
    files = [one for one in tmp_path.rglob("*") if one.is_file() and one.parent.name != "users"]
    assert not [path for path in files if key.encode() in path.read_bytes()]
