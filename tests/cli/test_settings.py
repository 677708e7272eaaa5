import inspect
from pathlib import Path

import pytest
import yaml
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.utils import get_object
from omegaconf import OmegaConf

from semaug.cli.builders import build_episodes
from semaug.cli.configs import CONF
from semaug.cli.instantiate import build
from semaug.cli.quoting import quoted
from semaug.data.dataset_options import READING
from semaug.editors.sd15 import StableDiffusionEditor
from semaug.models.rt1 import Architecture

pytestmark = pytest.mark.slow

CHOICES = [f"{path.parent.name}={path.stem}" for path in sorted(CONF.glob("*/*.yaml"))]


def settings(name, *overrides):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return OmegaConf.to_container(compose(name, list(overrides)), resolve=True)


def targets(node):
    if isinstance(node, dict):
        yield from [node] * bool(node.get("_target_"))
        for child in node.values():
            yield from targets(child)


@pytest.mark.parametrize("choice", CHOICES)
def test_every_setting_is_an_argument_of_its_target(choice):
    for_the_command = {"_target_", *READING, "demonstrations", "marks", "seed", "imagine_from"}
    for_the_command |= {"editors"}  # `preview` builds a run for each of these.
    for_the_command |= {"chance"}  # It wraps its recipe in a Sometimes.
    is_agents = choice.startswith(("setting=", "experiment=scratch", "experiment=transfer"))
    command = ["lifelong"] if is_agents else ["demo", "init_from=RUN"]
    for node in targets(settings(*command, choice)):
        assert set(node) - for_the_command <= set(
            inspect.signature(get_object(node["_target_"])).parameters
        )


@pytest.mark.parametrize("live", ["null", "true"])
def test_a_simulators_episodes_have_only_the_chosen_cameras(tmp_path, live):
    both = "env=kitchen", "env.wrist=true", "env.size=32", "data.demonstrations=1"
    chosen = settings("demo", *both, "data.cameras=wrist", f"live={live}", f"output_dir={tmp_path}")
    (episode,) = build_episodes(chosen)
    assert list(episode.frames) == list(episode.masks) == ["wrist"]


def test_own_data_gets_the_papers_models():
    chosen = settings("train")
    assert build("model", chosen["model"]["architecture"]) == Architecture()
    editor, default = build("editor", chosen["editor"]), StableDiffusionEditor()
    assert (editor.weights, editor.crops) == (default.weights, default.crops)
    assert (
        settings("train", "experiment=finetune", "init_from=RUN")["trainer"]["max_steps"] == 85_000
    )


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("a=/données/run (2)", "/données/run (2)"),
        ("a=the robot's cup", "the robot's cup"),
        ("a=~/data", "~/data"),
        ("a=[nappe à carreaux, 'wood']", ["nappe à carreaux", "wood"]),
        ("a=3", 3),
        ("export=2024_01_05", "2024_01_05"),
        ("output_dir=1.10", "1.10"),
        ("cache_dir=1e3", "1e3"),
        ("export=true", "true"),
        ("live=true", True),
        ("++live=True", True),
        ("live=false", None),
        ("live=./true", "./true"),
        ("export=[old]", "[old]"),
        ("export=null", None),
        ("++editor.weights=7", "7"),
        ("data.path=[1.10, 2_0,'a,1.0',inf,mon]", ["1.10", "2_0", "a,1.0", "inf", "mon"]),
        (r"data.path=\\server\share", r"\\server\share"),
        ("data.cameras=[0,1_0]", [0, "1_0"]),
        ("data.task=1.50", "1.50"),
        ("goals==1+1", "=1+1"),
        ("augment.source=${oc.select:a,1.0}", "${oc.select:a,1.0}"),
        ("trainer.max_steps=85_000", 85000),
        ("data.fps=7.50", 7.5),
    ],
)
def test_text_reaches_the_setting_as_typed(typed, value):
    assert OverridesParser.create().parse_override(quoted(typed)).value() == value


def test_a_sweep_keeps_names_that_look_like_numbers():
    swept = OverridesParser.create().parse_override(quoted("data.path=1.10,1.1"))
    assert list(swept.sweep_string_iterator()) == ["'1.10'", "'1.1'"]


def test_a_sweep_switches_live_on_and_off():
    swept = OverridesParser.create().parse_override(quoted("live=true,false"))
    assert list(swept.sweep_iterator()) == [True, None]


def test_an_escaped_interpolation_stays_text():
    chosen = settings("train", r"augment.prompts=['\${oc.env:HOME}']")["augment"]
    del chosen["seed"]
    assert build("augment", chosen).prompts == ["${oc.env:HOME}"]


def test_no_command_refuses_its_own_default_folders():
    configs = (Path(__file__).parents[2] / "conf").glob("*.yaml")
    defaults = {path.name: yaml.safe_load(path.read_text()) for path in configs}
    folders = ("cache_dir", "output_dir")
    assert not [
        name for name, one in defaults.items() for key in folders if one.get(key, "") is None
    ]
