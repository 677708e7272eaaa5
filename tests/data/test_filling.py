import threading
from concurrent.futures import ThreadPoolExecutor

from semaug.data.filling import make_all
from semaug.data.order import ordered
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
