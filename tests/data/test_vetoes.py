import pytest

from semaug import SemaugError
from semaug.data.order import GIVE_UP
from semaug.data.pool import Growth
from semaug.data.vetoes import HEADER, read_vetoes
from tests.support import toy

A, B = "0123456789abcdef" * 2, "f" * 32


def vetoing(folder, variants):
    (path := folder / "vetoes.txt").write_text("\n".join([HEADER, *(one.key for one in variants)]))
    return path


def drawn(data):
    data.start(20)
    return [[one.path.stem for one in data.samples(n) if one.imagined] for n in range(20)]


def test_a_vetoed_variant_counts_as_rejected_whether_it_is_cached_or_not(tmp_path):
    free = toy.data(tmp_path / "warm", pool=Growth(2, 0))
    first, second, third, *_ = free.pool.order
    assert set().union(*drawn(free)) == {first.key, second.key}
    warm, cold = (
        toy.data(tmp_path / cache, pool=Growth(2, 0), vetoes=vetoing(tmp_path, [first]))
        for cache in ("warm", "cold")
    )
    assert drawn(warm) == drawn(cold)
    assert set().union(*drawn(cold)) == {second.key, third.key}
    assert [one.rejected for one in cold.pool.outcomes] == ["vetoed", None, None]
    assert not cold.pool.store.path(first).exists()
    assert drawn(toy.data(tmp_path / "warm", pool=Growth(2, 0))) == drawn(free)


def test_many_vetoes_are_not_taken_for_a_wrong_setting(tmp_path):
    def data(**more):
        return toy.data(tmp_path, toy.episodes(GIVE_UP + 1, length=2), held_out=0, **more)

    *most, last = order = data().pool.order
    assert set().union(*drawn(data(vetoes=vetoing(tmp_path, most)))) == {last.key}
    with pytest.raises(SemaugError, match="Every variant is vetoed"):
        drawn(data(vetoes=vetoing(tmp_path, order)))


def test_vetoes_for_other_settings_are_warned_of(tmp_path, caplog):
    path = vetoing(tmp_path, toy.data(tmp_path).pool.order[:1])
    for seed in (0, 1):
        assert toy.data(tmp_path, imagination=toy.imagination(seed=seed), vetoes=path).pool
        assert caplog.text.count("No veto names") == seed


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\n{A}  # café # 1\n{B}\n",
        f"\ufeff{HEADER}\r\n\r\n {A.upper()}\t#café # 1 \r\n{B}",
        f"# mine\n{HEADER}\n{A} # café # 1\n{HEADER}\n{B}\n{B}\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved_or_joined(tmp_path, text):
    (path := tmp_path / "vetoes.txt").write_bytes(text.encode())
    assert read_vetoes(path) == {A: "café # 1", B: ""}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "isn't a list of vetoes"),
        (A.encode(), "starts with 'semaug vetoes 1'"),
        (f"{HEADER}\n{A}".encode("utf-16"), "UTF-8"),
        (f"semaug vetoes 2\n{A}".encode(), "another version"),
        (f"{HEADER}\n\n{A[:-1]}".encode(), "Line 3"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, data, message):
    (path := tmp_path / "vetoes.txt").write_bytes(data)
    with pytest.raises(SemaugError, match=message):
        read_vetoes(path)
