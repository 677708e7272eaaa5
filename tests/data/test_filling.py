import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from semaug.data.filling import make_all
from semaug.data.order import ordered
from semaug.data.pool import Pool
from semaug.data.variants import VariantStore
from semaug.store.cache import Cache
from semaug.store.codec import Codec
from tests.support import toy


def test_workers_share_the_variants_and_make_none_twice(tmp_path):
    both_at_work = threading.Barrier(2)

    def work(_):
        store = VariantStore(toy.imagination(toy.Meeting(both_at_work)), Cache(tmp_path), Codec())
        return [outcome.fresh for outcome in make_all(store, ordered(store, toy.episodes(6)))]

    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(work, range(2))
    assert any(first)
    assert any(second)
    assert [one + other for one, other in zip(first, second, strict=True)] == [1] * 6


@pytest.mark.parametrize("on_the_fly", [False, True])
@pytest.mark.parametrize(("seconds", "time"), [(1, None), (3600, "about 6 hours")])
def test_a_long_job_says_once_what_it_will_take(
    tmp_path, monkeypatch, caplog, on_the_fly, seconds, time
):
    clock = count(0, seconds)
    monkeypatch.setattr("semaug.data.variants.perf_counter", lambda: next(clock))
    store = VariantStore(toy.imagination(), Cache(tmp_path), Codec())
    with caplog.at_level("INFO", "semaug"):
        if on_the_fly:
            (pool := Pool(store, toy.episodes(9))).start(6)
            pool.first(6)
            pool.stop()
        else:
            make_all(store, ordered(store, toy.episodes(6)))
    assert len(caplog.messages) == bool(time)
    if time:
        assert f"To imagine: 6 variants\nTime for all: {time}" in caplog.text
        assert "Disk for all: about" in caplog.text
