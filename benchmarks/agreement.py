"""`python -m benchmarks.agreement [EDITS]`: how often SigLIP sees what `small` was told to paint.

SigLIP judges zero-shot, so it has learned nothing from the editor or from its training pictures.
It picks the best of all the colours' names and, where there is one, of the shapes' or patterns'.
"""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from transformers import AutoTokenizer, SiglipModel

from semaug.compositing.objects import repaint
from semaug.editors.base import Change, Clip
from semaug.editors.small import SmallEditor
from semaug.editors.small.network import SIZES
from semaug.editors.small.vocabulary import COLOURS, PATTERNS, ROOMS, TABLES, THINGS
from semaug.evaluation.rollouts import interval
from semaug.masks.backends.siglip import SIGLIP
from semaug.store.codec import resize
from semaug.training.small_editor.cutouts import draw_thing
from semaug.training.small_editor.solids import backdrop, recolouring
from semaug.training.small_editor.swatches import draw_swatch
from semaug.video import ArrayVideo, Floats, Pixels

SIDE, EDITS = 64, 48
# The editor's stills come from three-part seeds that begin with its run's, which is 0.
SEED = 202
NAMED = [name for name in COLOURS if name != "gray"]

# The drawn picture, how to get the editor's, and the words that the judge should find in both.
Case = tuple[Pixels, Callable[[SmallEditor, int], Pixels], tuple[str, ...]]


def recolour(rng: np.random.Generator) -> Case:
    still = recolouring(int(rng.integers(SIZES[0], SIDE + 1)), rng)
    before = _pixels(still.before)

    def alone(image: Pixels) -> Pixels:
        return resize(np.where(still.mask[..., None], image, 128), SIDE, SIDE)

    def edit(editor: SmallEditor, seed: int) -> Pixels:
        clip = Clip(ArrayVideo(before[None]), [still.mask], [np.zeros_like(still.mask)])
        (painting,) = repaint(editor, [clip], Change("repaint", "object", still.caption, seed))
        return alone(painting.layer.draw(0, before))

    colour = next(word for word in still.caption.split() if word in COLOURS)
    return alone(_pixels(still.after)), edit, (colour.replace("gray", "grey"),)


def new_shape(rng: np.random.Generator) -> Case:
    shape, scene = str(rng.choice(list(THINGS))), _pixels(backdrop(rng))
    (natural, *names), colour = THINGS[shape], str(rng.choice([*NAMED, ""]))
    prompt = f"{colour} {rng.choice([shape, *names])}".strip()

    def laid(picture: np.ndarray, opacity: Floats) -> Pixels:
        return (scene + opacity[..., None] * (picture - scene.astype(float))).astype(np.uint8)

    def edit(editor: SmallEditor, seed: int) -> Pixels:
        hole = np.ones((1, SIDE, SIDE), bool)
        (picture,), (opacity,) = editor.insert(scene[None], hole, prompt, [seed])
        return laid(picture, opacity)

    drawn = resize(draw_thing(shape, colour or natural, SIZES[-1], rng), SIDE, SIDE)
    return laid(255 * drawn[..., :3], drawn[..., 3]), edit, (colour or natural, shape)


def surface(rng: np.random.Generator) -> Case:
    colour, pattern = str(rng.choice(NAMED)), str(rng.choice(list(PATTERNS)))
    words = colour, rng.choice(PATTERNS[pattern]), rng.choice([*TABLES, *ROOMS])
    prompt = " ".join(filter(None, words))

    def edit(editor: SmallEditor, seed: int) -> Pixels:
        return np.tile(editor.swatch(prompt, seed), (2, 2, 1))

    drawn = _pixels(draw_swatch(pattern, [colour], SIZES[-1], rng))
    return np.tile(drawn, (2, 2, 1)), edit, (colour, pattern)


# For one question, the caption of each possible answer.
Question = Mapping[str, str]
COLOUR = {name: f"a photo of a {name} object." for name in NAMED}
SHAPE = {name: f"a photo of a {name}." for name in THINGS}
SURFACE_COLOUR = {name: f"a photo of a {name} surface." for name in NAMED}
PATTERN = {name: f"a photo of a {name} surface." for name in PATTERNS}
KINDS: dict[str, tuple[Callable[[np.random.Generator], Case], dict[str, Question]]] = {
    "Another colour": (recolour, {"Colour": COLOUR}),
    "A new shape": (new_shape, {"Colour": COLOUR, "Shape": SHAPE}),
    "A surface": (surface, {"Colour": SURFACE_COLOUR, "Pattern": PATTERN}),
}


class Judge:
    def __init__(self) -> None:
        self.model = SiglipModel.from_pretrained(SIGLIP).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(SIGLIP)
        self._read = cache(self._encode)

    @torch.inference_mode()
    def __call__(self, pictures: Sequence[Pixels], questions: Sequence[Question]) -> np.ndarray:
        """The answers (pictures, questions)."""
        side = self.model.config.vision_config.image_size
        pixels = torch.tensor(np.stack([resize(one, side, side) for one in pictures]))
        batches = (pixels.permute(0, 3, 1, 2) / 127.5 - 1).split(4)
        seen = torch.cat([self.model.vision_model(batch).pooler_output for batch in batches])
        best = [(seen @ self._read(*one.values()).T).argmax(1).numpy() for one in questions]
        return np.column_stack([np.array([*q])[n] for q, n in zip(questions, best, strict=True)])

    def _encode(self, *captions: str) -> torch.Tensor:
        tokens = self.tokenizer(list(captions), padding="max_length", return_tensors="pt")
        return F.normalize(self.model.text_model(tokens.input_ids).pooler_output, dim=-1)


def _pixels(image: Floats) -> Pixels:
    return (image.clip(0, 1) * 255).round().astype(np.uint8)


def pictures(kind: str, editor: SmallEditor, count: int) -> tuple[list[Pixels], ...]:
    """The edits, the drawn stills of the same prompts, and the words of each."""
    rng = np.random.default_rng([SEED, *kind.encode()])
    drawn, edits, words = zip(*(KINDS[kind][0](rng) for _ in range(count)), strict=True)
    return [edit(editor, seed) for seed, edit in enumerate(edits)], list(drawn), list(words)


def share(hits: np.ndarray) -> str:
    """In percent, with Wilson's 95% interval."""
    low, high = interval(int(hits.sum()), len(hits))
    return f"{100 * hits.mean():.0f} ({100 * low:.0f} to {100 * high:.0f})"


def main(count: int = EDITS) -> None:
    editor, judge = SmallEditor(), Judge()
    print("| Edit | Question | Edits | Drawn stills | Edits, with prompts shuffled |")
    print("|---|---|---|---|---|")
    for kind, (_, questions) in KINDS.items():
        edits, drawn, words = pictures(kind, editor, count)
        seen, control = (judge(some, list(questions.values())) for some in (edits, drawn))
        answers = zip(questions, seen.T, control.T, np.array(words).T, strict=True)
        for question, found, known, told in answers:
            # The mean over all shuffles, in which each edit meets the prompt of every other.
            shuffled = (found[:, None] == told)[~np.eye(count, dtype=bool)].mean()
            cells = share(found == told), share(known == told), f"{100 * shuffled:.0f}"
            print(f"| {kind} | {question} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
