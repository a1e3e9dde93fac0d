"""Resuming, and what results may and may not depend on."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from workflows.scenes import record, spaced, sweep

from harken.audio.probe import probe_file
from harken.core.recordings import Recording
from harken.jobs import local
from harken.jobs.runner import Pool
from harken.search import batches, planning
from harken.search.engine import Request
from harken.search.examples import Example
from harken.store.cache import Cache
from harken.workflows import forecast
from harken.workflows.searching import search_labels

N_FILES = 40


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("searching"))
        for number in range(N_FILES):
            record(f"{number}.wav", spaced(sweep(), 5), 10)
        paths = [Path("audio", f"{number}.wav").absolute() for number in range(N_FILES)]
    return [Recording(at + 1, path.name, path, *probe_file(str(path))[:2]) for at, path in enumerate(paths)]


@pytest.fixture(autouse=True)
def _small(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(planning, "_SAMPLE_CELLS", 900)
    monkeypatch.setattr(batches, "_SWEEP_CELLS", 500)


class Run:
    """One search: its hits by file name, and the batches that it had to sweep."""

    def __init__(self, recordings, *, cache="cache", limit=None, n_examples=3, top=0, stop_after=None, workers=1):
        first = next(one for one in recordings if one.name == "0.wav")
        examples = [Example(first, start_s, start_s + 0.3, "") for start_s, _ in spaced(sweep(), n_examples)]
        self.n_swept, self._stop_after = 0, stop_after
        requests = {"call": Request(examples, [], recordings, top, 0)}
        found = search_labels(requests, cache=Cache(Path(cache), limit), pool=Pool(workers, progress=self._note))[
            "call"
        ]
        names = {one.id: one.name for one in recordings}
        self.hits, self.problems = [(names[number], *rest) for number, *rest in found.hits.tolist()], found.problems

    def _note(self, title, done, _):
        self.n_swept += title == "Searching" and done > 0
        if self.n_swept == self._stop_after:
            raise TimeoutError


def test_a_search_that_was_stopped_does_only_the_rest(recordings):
    clean = Run(recordings, cache="other")
    with pytest.raises(TimeoutError):
        Run(recordings, stop_after=5)

    resumed, repeated = Run(recordings), Run(recordings)

    assert sum(score >= 0.5 for *_, score, _, _ in clean.hits) == 5 * N_FILES
    assert (resumed.n_swept, repeated.n_swept) == (clean.n_swept - 4, 0)
    assert resumed.hits == repeated.hits == clean.hits


def test_ids_and_order_change_neither_the_hits_nor_what_is_kept(recordings):
    rng = np.random.default_rng(0)
    shuffled = [replace(recordings[at], id=7 * number + 3) for number, at in enumerate(rng.permutation(N_FILES))]
    first, fresh, again = Run(recordings), Run(shuffled, cache="other"), Run(shuffled)

    assert first.hits == fresh.hits == again.hits
    assert again.n_swept == 0


def test_a_file_more_or_less_spoils_few_batches_unless_it_is_in_the_sample(recordings):
    n_batches = Run(recordings).n_swept
    fewer = [[one for one in recordings if one is not gone] for gone in recordings[1:12]]
    runs = [Run(some) for some in fewer]

    assert n_batches >= 10
    assert np.median([run.n_swept for run in runs]) <= 2
    assert [run.hits for run in runs] == [Run(some, limit=0, cache="none").hits for some in fewer]


@pytest.mark.parametrize("change", [{"n_examples": 4}, {"top": 300}])
def test_another_setting_keeps_the_index_but_no_hits(recordings, change):
    Run(recordings)
    index = {path: path.stat().st_mtime_ns for path in Path("cache").glob("*/*-*")}

    changed, clean = Run(recordings, **change), Run(recordings, cache="other", **change)

    assert (changed.n_swept, changed.hits) == (clean.n_swept, clean.hits)
    assert len(index) == N_FILES
    assert index == {path: path.stat().st_mtime_ns for path in Path("cache").glob("*/*-*")}


@pytest.mark.parametrize("away", [slice(1, 2), slice(1, None)], ids=["one", "the sample too"])
def test_what_could_not_be_read_is_tried_again(recordings, away):
    unplugged = [replace(one, path=Path("absent")) if one in recordings[away] else one for one in recordings]

    assert len(Run(unplugged).problems) == len(recordings[away])
    assert Run(recordings).hits == Run(recordings, cache="other").hits


def test_processes_give_the_same_hits_as_one_thread_and_keep_the_limit(recordings, monkeypatch):
    monkeypatch.setattr(local, "_TRIAL_S", 0)
    monkeypatch.setattr(local, "_START_S", -9)
    monkeypatch.setattr(batches, "_SWEEP_CELLS", 1)
    replies, call = [], local.Child.call
    monkeypatch.setattr(local.Child, "call", lambda *arguments: replies.append(reply := call(*arguments)) or reply)

    assert Run(recordings, workers=2, limit=500_000).hits == Run(recordings, cache="other").hits
    assert replies
    assert 450_000 < sum(path.stat().st_size for path in Path("cache").glob("*/*")) <= 500_000


def test_long_work_is_announced_with_the_disk_that_it_then_takes(recordings, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "harken")
    Run(recordings, cache="other")
    assert caplog.messages == []

    monkeypatch.setattr(forecast, "_FEWEST_PIECES", N_FILES)
    monkeypatch.setattr(forecast, "_timed", lambda work: 60)  # For each piece, and for a batch.
    run = Run(recordings)

    ((minutes, megabytes),) = re.findall(r"about (\d+) min on 1 worker, and ([\d.]+) MB", caplog.text)
    assert int(minutes) == pytest.approx(N_FILES + run.n_swept, rel=0.15)
    assert float(megabytes) == pytest.approx(sum(one.stat().st_size for one in Path("cache").glob("*/*-*")) / 1e6, 0.01)


def test_an_index_that_will_not_fit_is_announced(recordings, caplog):
    caplog.set_level(logging.INFO, "harken")

    Run(recordings, limit=100_000)

    assert "will not fit" in caplog.text
