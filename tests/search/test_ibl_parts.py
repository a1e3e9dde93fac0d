from dataclasses import replace

import numpy as np
import pytest
from scipy.signal.windows import hann

from harken.search.ibl.features import View, describe
from harken.search.ibl.frames import Frames
from harken.search.ibl.instances import NEGATIVE, POSITIVE, Sample
from harken.search.ibl.model import Model
from harken.search.ibl.passages import runs_over, smoothed
from harken.search.ibl.settings import IblSettings


@pytest.mark.parametrize("power", [0, 0.8, 12])
def test_the_probability_is_the_stated_vote_within_each_instances_band(power):
    rng = np.random.default_rng(0)
    known, heard = (rng.random((count, 6), np.float32) * np.arange(1, 7, dtype="f4") for count in (30, 9))
    classes, which = rng.choice([POSITIVE, NEGATIVE], 30), rng.integers(2, size=30)
    used = np.array([[1, 1, 1, 1, 1, 1], [0, 0, 1, 1, 1, 0]], bool)
    masks = (used / used.sum(axis=1, keepdims=True)).astype("f4")

    model = Model.fit(known, masks, which, Sample(None, None, classes, *[np.arange(30)] * 5), IblSettings(power=power))

    def vote(points, leave_out):
        differences = (points[:, None] - known) / np.ptp(known, axis=0)
        distances = np.sqrt(np.mean(differences**2, axis=2, where=used[which]))
        weights = (distances + leave_out) ** -power * (1 - leave_out)
        return weights @ (classes == POSITIVE) / weights.sum(axis=1)

    assert model.probabilities(heard) == pytest.approx(vote(heard, 0), abs=1e-4)
    if power:
        assert model.probabilities(known, are_instances=True) == pytest.approx(vote(known, np.eye(30)), abs=1e-4)


def test_smoothing_is_by_a_hann_window():
    spike = np.eye(41)[20]

    assert smoothed(spike, 14)[13:28] == pytest.approx(hann(15) / 7)
    assert smoothed(np.ones(3), 14) == pytest.approx(1)


def test_edges_lie_where_the_curve_crosses_the_level():
    assert runs_over(np.array([1, 0, 0, 0.25, 0.75, 1.0]), 0.5).tolist() == [[0, 1, 1], [4, 6, 1]]


@pytest.mark.parametrize("trace", ["pitch", "volume"])
def test_traces_are_as_far_apart_as_they_are_uncorrelated(trace):
    rng = np.random.default_rng(1)
    level_db = (rng.normal(0, 1, (18, 90)) + rng.normal(0, 30, (18, 1))).astype("f4")
    settings = replace(IblSettings(context=4, spectrum_weight=0), **{f"{trace}_weight": 1})

    first, second = describe(Frames(level_db, None, None), np.array([4, 13]), View(slice(0, 90), 1), settings).values

    values = level_db.argmax(axis=1) if trace == "pitch" else np.log((10 ** (level_db / 20)).sum(axis=1))
    assert 1 - np.sum((first - second) ** 2) / 2 == pytest.approx(np.corrcoef(values[:9], values[9:])[0, 1], abs=0.01)
