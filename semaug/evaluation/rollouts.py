"""Closed-loop success in a simulator."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binomtest

from semaug.episode import Episode
from semaug.errors import SemaugError, counted, listing
from semaug.evaluation.bootstrap import success_rate
from semaug.evaluation.outcomes import FAILURE, SUCCESS, Outcomes, successes
from semaug.formats.video_writer import write_video
from semaug.models.policy import Policy
from semaug.reports.report import Report, Table
from semaug.sim import SCENES, make_env
from semaug.store.files import atomic
from semaug.store.keys import key_of
from semaug.utils.progress import progress
from semaug.video import Floats


@dataclass(frozen=True)
class Rollouts:
    """The tasks and scenes on which a model is scored in a simulator.

    Attributes:
        tasks: Instructions, by the label that names their metrics. None stands for the simulator's
            default tasks in turn, and a list of other labels for the mean of those.
        env: For some labels, the settings of the simulator that differ from training's.
        episodes: Scenes for each task. No demonstration shows any of them.
        scenes: "validation" to tune on, or "test" to report.
        videos: How many of each task's first rollouts are saved as videos.
    """

    tasks: Mapping[str, str | Sequence[str] | None] = field(default_factory=dict)
    episodes: int = 100
    scenes: str = "test"
    videos: int = 3
    env: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.scenes not in SCENES:
            raise SemaugError(f"rollouts.scenes is one of {listing(SCENES)}, not {self.scenes!r}.")
        if min(self.episodes, self.videos) < 0:
            raise SemaugError("rollouts.episodes and rollouts.videos must be 0 or more.")
        if not all(isinstance(one, Mapping) for one in (self.tasks, self.env)):
            raise SemaugError(
                "Set rollouts.tasks and rollouts.env by a label: +rollouts.tasks.LABEL=INSTRUCTION."
            )
        for label, task in self.tasks.items():
            is_mean = isinstance(task, Sequence) and all(one in [*self.tried] for one in task)
            if label not in self.tried and not (task and is_mean):
                raise SemaugError(
                    f"rollouts.tasks.{label} must be one instruction, null, or a list of other "
                    f"tasks' labels, not {task!r}."
                )
        for label, changes in self.env.items():
            # If no tasks are given, the checkpoint's are filled in later.
            is_known = label in self.tried or not self.tasks
            if not is_known or not isinstance(changes, Mapping) or "name" in changes:
                raise SemaugError(
                    f"rollouts.env.{label} must be settings of the same simulator, for one of "
                    "rollouts.tasks."
                )

    @property
    def tried(self) -> dict[str, str | None]:
        """The tasks that aren't means of others."""
        return {label: task for label, task in self.tasks.items() if isinstance(task, str | None)}

    def open(self, simulator: Mapping[str, Any], label: str) -> closing[Any]:
        """The simulator for one of the tasks."""
        settings = {key: value for key, value in simulator.items() if key != "instruction"}
        settings |= self.env.get(label, {})
        if (task := self.tried[label]) is not None:
            settings["instruction"] = task
        try:
            return closing(make_env(**settings))
        except SemaugError as error:
            raise SemaugError(f"For rollouts.tasks.{label}: {error}") from error


# Opens the environment for a task's label.
Opener = Callable[[str], closing[Any]]


def roll_out(policy: Policy, opener: Opener, plan: Rollouts, folder: Path, report: Report) -> None:
    """Reports each task's success rate, with its interval, and saves each scene's outcome."""
    tried = {label: _try(policy, opener, label, plan, folder, report) for label in plan.tried}
    means = {
        label: list(dict.fromkeys(parts))
        for label, parts in plan.tasks.items()
        if not isinstance(parts, str | None)
    }
    outcomes = Outcomes(plan.scenes, tried, means)
    outcomes.save(folder)
    rows = []
    for label, given in plan.tasks.items():
        name, letters = f"success/{label}", outcomes.by_label[label]
        won, tries = letters.count(SUCCESS), len(letters.split()) * plan.episodes
        if isinstance(given, str | None):
            task = "The simulator's own" if given is None else given
            low, high = interval(won, tries)
        else:
            # The parts share their scenes, so their rollouts aren't independent.
            task = f"The mean of {', '.join(given)}"
            _, low, high = success_rate([successes([letters])])
        report.metrics |= {name: won / tries, f"{name}_low": low, f"{name}_high": high}
        rows.append([label, task, f"{won}/{tries}", f"{low:.2f} to {high:.2f}"])
    title = f"Success in simulation, on {counted(plan.episodes, f'fresh {plan.scenes} scene')}"
    report.tables.append(Table(title, ["Task", "Instruction", "Success", "95% interval"], rows))


def _try(
    policy: Policy, opener: Opener, label: str, plan: Rollouts, folder: Path, report: Report
) -> str:
    """A letter for each scene's outcome."""
    letters = ""
    with opener(label) as env:
        for number in progress(range(plan.episodes), f"Rolling out {label}"):
            env.render_mode = "rgb_array_list" if number < plan.videos else None
            success = attempt(policy, env, plan.tried[label], SCENES[plan.scenes] + number)
            letters += SUCCESS if success else FAILURE
            if env.render_mode:
                stem = label if label.isidentifier() else key_of(label)
                name = f"{stem}_{number}_{'success' if success else 'failure'}.mp4"
                with atomic(folder / "videos" / name) as partial:
                    write_video(partial, env.render(), env.metadata["render_fps"])
                report.files["Videos"] = folder / "videos"
    return letters


def interval(wins: int, tries: int) -> tuple[float, float]:
    """Wilson's 95% interval, which stays meaningful at no wins and at no losses."""
    low, high = binomtest(wins, tries).proportion_ci(method="wilson")
    return float(low), float(high)


def attempt(policy: Policy, env: Any, instruction: str | None, scene: int) -> bool:
    return any(success for *_, success in _steps(policy, env, instruction, scene))


def recorded_rollouts(policy: Policy, opener: Opener, plan: Rollouts) -> Iterator[Episode]:
    """Runs the plan's rollouts one at a time, each task in turn, and yields them as episodes."""
    for number, (label, task) in product(range(plan.episodes), plan.tried.items()):
        with opener(label) as env:
            steps = _steps(policy, env, task, SCENES[plan.scenes] + number)
            seen, actions, succeeded = zip(*steps, strict=True)
        cameras = policy.spec.cameras_among(seen[0]["frames"]).items()
        yield Episode(
            frames={ours: np.stack([one["frames"][its] for one in seen]) for ours, its in cameras},
            actions=np.stack(actions),
            instruction=seen[0]["instruction"],
            state=np.stack([one["state"] for one in seen]) if policy.spec.state_names else None,
            name="A success" if any(succeeded) else "A failure",
        )


def _steps(
    policy: Policy, env: Any, task: str | None, scene: int
) -> Iterator[tuple[Any, Floats, bool]]:
    """Runs one rollout, and yields each step's observation, action and success."""
    seen, _ = env.reset(seed=scene, options={} if task is None else {"instruction": task})
    act, done, out_of_time = acting(policy), False, False
    while not (done or out_of_time):
        # A copy, since an environment may reuse its buffers.
        before = deepcopy(seen)
        seen, _, done, out_of_time, info = env.step(action := act(seen))
        yield before, action, bool(info["success"])


def acting(policy: Policy) -> Callable[[Mapping[str, Any]], Floats]:
    """Resets the policy, and returns a function from a simulator's observation to the action."""
    policy.reset()

    def act(seen: Mapping[str, Any]) -> Floats:
        cameras = policy.spec.cameras_among(seen["frames"])
        frames = {ours: seen["frames"][theirs] for ours, theirs in cameras.items()}
        return policy.act(frames, seen["instruction"], seen.get("state"))

    return act
