"""Which recordings are held out. It is settled before anything is imagined from them."""

from collections.abc import Sequence

from semaug.episode import Episode
from semaug.errors import SemaugError
from semaug.store.keys import key_of, seed_of


def split(episodes: Sequence[Episode], held_out: float) -> tuple[list[Episode], list[Episode]]:
    """Episodes for training and real ones for validation: at least one each, if there are two.

    No seed enters into it, so every run of a sweep is judged on the same episodes.
    """
    if not 0 <= held_out < 1:
        raise SemaugError(f"data.held_out is a share from 0 to below 1, which {held_out} isn't.")
    real = [index for index, episode in enumerate(episodes) if episode.provenance is None]
    wanted = min(max(round(held_out * len(real)), held_out > 0), len(real) - 1)
    chosen = set(sorted(real, key=lambda index: seed_of("split", index))[: max(wanted, 0)])
    spare = [episodes[index] for index in sorted(chosen)]
    # An export or a cache holds variants too, which have their source's actions.
    sources = {key_of(episode.actions) for episode in spare}
    chosen |= {
        index
        for index, episode in enumerate(episodes)
        if episode.provenance is not None and key_of(episode.actions) in sources
    }
    return [episode for index, episode in enumerate(episodes) if index not in chosen], spare
