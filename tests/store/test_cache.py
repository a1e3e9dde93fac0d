import errno
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from harken.core.errors import InputError
from harken.store.cache import Cache, cache_key, limit_from_environment


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def held(folder):
    return [path.name for path in files(folder)]


def test_an_array_comes_back_whole_and_aligned_also_through_pickle(tmp_path):
    array = np.arange(600, dtype=np.float32).reshape(20, 30)
    Cache(tmp_path).put("abc", array.data)

    back = np.frombuffer(pickle.loads(pickle.dumps(Cache(tmp_path))).get("abc"), np.float32)

    assert back.flags.aligned
    np.testing.assert_array_equal(back, array.ravel())


def test_every_part_of_a_key_matters_but_not_the_order_of_settings():
    base = {"fingerprint": "f", "channel": 0, "expansion": 1, "settings": {"a": 1, "b": 2}, "version": 1, "piece": 0}
    changes = {"fingerprint": "g", "channel": 1, "expansion": 10, "settings": {"a": 2}, "version": 2, "piece": 1}

    assert len({cache_key(**base), *(cache_key(**base | {name: value}) for name, value in changes.items())}) == 7
    assert cache_key(**base) == cache_key(**base | {"settings": {"b": 2, "a": 1}, "expansion": 1.0})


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
