import errno
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harken.core.errors import InputError
from harken.store.cache import Cache, cache_key, limit_from_environment


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def held(folder):
    return [path.name for path in files(folder)]


def test_an_array_comes_back_whole_and_aligned(tmp_path):
    array = np.arange(600, dtype=np.float32).reshape(20, 30)
    Cache(tmp_path).put("abc", array.data)

    back = np.frombuffer(Cache(tmp_path).get("abc"), np.float32)

    assert back.flags.aligned
    np.testing.assert_array_equal(back, array.ravel())


def test_every_part_of_a_key_matters():
    assert len({cache_key("f", 1), cache_key("g", 1), cache_key("f", 2), cache_key("f1"), cache_key(1, "f")}) == 5


def test_an_entry_cut_anywhere_or_zeroed_is_a_miss(tmp_path):
    cache = Cache(tmp_path)
    cache.put("abc", bytes(range(40)))
    (path,) = files(tmp_path)
    whole = path.read_bytes()

    for damaged in [*(whole[:size] for size in range(len(whole))), bytes(len(whole))]:
        path.write_bytes(damaged)
        assert cache.get("abc") is None


def test_the_folder_may_be_deleted_between_calls(tmp_path):
    cache = Cache(tmp_path / "cache")
    cache.put("abc", b"one")
    shutil.rmtree(tmp_path / "cache")

    assert cache.get("abc") is None
    cache.put("abc", b"two")
    assert cache.get("abc") == b"two"


def test_readers_never_see_a_mix_of_two_writes(tmp_path):
    cache = Cache(tmp_path)

    def write_and_read(value):
        cache.put("abc", bytes([value]) * 50_000)
        return cache.get("abc")

    with ThreadPoolExecutor(4) as pool:
        seen = [bytes(entry) for entry in pool.map(write_and_read, range(100)) if entry is not None]

    assert {entry == entry[:1] * 50_000 for entry in seen} == {True}


def test_the_oldest_entry_not_in_use_makes_room(tmp_path):
    for key in ["aa", "bb", "cc"]:
        Cache(tmp_path).put(key, bytes(1000))
    for age, path in enumerate(files(tmp_path)):
        os.utime(path, (age, age))
    cache = Cache(tmp_path, limit_bytes=3500)
    cache.get("aa")

    cache.put("dd", bytes(1000))

    assert held(tmp_path) == ["aa", "cc", "dd"]


def test_an_archive_larger_than_the_limit_keeps_the_part_that_fits(tmp_path):
    def search():
        cache = Cache(tmp_path, limit_bytes=3500)
        return [cache.get(key) is not None or cache.put(key, bytes(1000)) for key in ["aa", "bb", "cc", "dd", "ee"]]

    search()

    assert search() == [True, True, True, None, None]


def test_the_default_limit_is_half_of_the_free_disk_with_the_cache_counted_as_free(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=9000 - 1016 * len(files(tmp_path))))
    for key in ["aa", "bb", "cc", "dd", "ee", "ff"]:
        Cache(tmp_path).put(key, bytes(1000))

    assert len(files(tmp_path)) == 4


def test_a_full_disk_leaves_nothing_behind_and_raises_nothing(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", full)
    Cache(tmp_path).put("abc", b"data")

    assert files(tmp_path) == []


def test_the_limit_is_read_in_gigabytes(monkeypatch):
    monkeypatch.setenv("HARKEN_CACHE_GB", "0.5")
    assert limit_from_environment() == 500_000_000

    for wrong in ["lots", "-1", "nan", "inf"]:
        monkeypatch.setenv("HARKEN_CACHE_GB", wrong)
        with pytest.raises(InputError, match="HARKEN_CACHE_GB"):
            limit_from_environment()


@given(limit=st.integers(0, 30_000), sizes=st.lists(st.integers(1, 3_000), max_size=20), n_old=st.integers(0, 9))
def test_workers_that_know_nothing_of_each_other_fill_the_cache_but_keep_its_limit(limit, sizes, n_old):
    wanted = {cache_key(number): size for number, size in enumerate(sizes)}
    with TemporaryDirectory() as name:
        for number in range(n_old):
            Cache(Path(name), limit).put(cache_key("old", number), bytes(2_000))
        for _ in range(2):
            shelf, lacking = Cache(Path(name), limit).lend(wanted)
            assert lacking == sorted(set(wanted) - set(held(Path(name))))
            for key in lacking:
                pickle.loads(pickle.dumps(shelf)).put(key, bytes(wanted[key]))

            assert sum(path.stat().st_size for path in files(Path(name))) <= limit
        kept = sum(size + 16 for key, size in wanted.items() if shelf.get(key) is not None)
        assert kept == sum(sizes) + 16 * len(sizes) or kept > 0.97 * limit - 3_016


def test_an_index_that_does_not_fit_leaves_room_for_small_entries(tmp_path):
    cache = Cache(tmp_path, limit_bytes=50_000)
    shelf, lacking = cache.lend({cache_key(number): 84 for number in range(1_000)})
    for key in lacking:
        shelf.put(key, bytes(84))

    cache.put("abc", bytes(500))

    assert cache.get("abc") is not None


def test_a_worker_that_cannot_see_the_cache_makes_no_folder_of_its_own(tmp_path):
    shelf, _ = Cache(tmp_path / "cache").lend({"abc": 1})
    shutil.rmtree(tmp_path / "cache")

    shelf.put("abc", b"1")

    assert list(tmp_path.iterdir()) == []


def test_what_a_killed_writer_left_is_cleared_away(tmp_path, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Path, "replace", die)
        Cache(tmp_path).put("abc", b"data")
    assert len(files(tmp_path)) == 1

    Cache(tmp_path).lend({"abc": 4})

    assert files(tmp_path) == []


def test_a_cache_that_is_placed_among_other_files_never_evicts_them(tmp_path, monkeypatch):
    (tmp_path / "aa").mkdir()
    (tmp_path / "aa" / "aardvark.wav").write_bytes(bytes(5_000))
    monkeypatch.setenv("HARKEN_CACHE_DIR", str(tmp_path))

    Cache(tmp_path / "unused", limit_bytes=2_000).put("abc", bytes(1_000))

    assert [path.relative_to(tmp_path).as_posix() for path in files(tmp_path)] == [
        "aa/aardvark.wav",
        "harken-cache/ab/abc",
    ]
