import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score

from harken.calls.learning import learning_curve, score_of
from harken.calls.voices import CHANCE, TOO_FEW, Bouts, group_voices, name_dogs, nearest_barks


def bouts_of(dogs, groups, *, apart, rooms=0.0, seed=0):
    rng, owners = np.random.default_rng(seed), np.repeat(np.arange(len(dogs)), 3)
    centres = apart * rng.normal(size=(3, 12))[dogs] + rooms * rng.normal(size=(len(groups), 12))[groups]
    return Bouts((centres[owners] + rng.normal(size=(len(owners), 12))).astype(np.float32), owners, groups)


def named(bouts, dogs):
    return name_dogs(bouts, dogs, seed=0)


def test_a_score_is_the_balanced_accuracy_with_the_binomial_interval():
    classes, guesses = np.arange(40) % 2, np.random.default_rng(0).integers(2, size=40)

    score = score_of(classes == guesses, classes, np.arange(40), labels=0)

    assert (score.low, score.high) == pytest.approx(binomtest(int(sum(classes == guesses)), 40).proportion_ci(0.9))
    uneven = score_of(classes[:25] == guesses[:25], classes[:25], np.arange(25), labels=0)
    assert uneven.right == pytest.approx(balanced_accuracy_score(classes[:25], guesses[:25]))


def test_a_curve_never_tests_on_a_group_that_it_learned_from():
    classes, groups, sizes = np.arange(60) % 2, np.arange(60) // 5, set()

    def predict(known, tested):
        assert set(groups[known]).isdisjoint(groups[tested])
        sizes.add(len(known))
        return classes[tested] * (len(known) > 20)

    curve = learning_curve(predict, classes, groups, seed=0)

    assert {score.labels for score in curve} == sizes
    assert (curve[0].right, curve[-1].right) == (0.5, 1)


def test_recordings_that_differ_do_not_pass_for_dogs_that_do():
    groups = np.arange(60) // 3
    doubts = [set(named(bouts_of(groups % 2, groups, apart=0, rooms=3, seed=n), groups % 2).doubts) for n in range(6)]

    assert sum(one == {CHANCE} for one in doubts) >= 5


@pytest.mark.parametrize("groups", [np.zeros(12, int), np.arange(12) % 2, np.arange(12) % 4])
def test_too_few_recordings_name_nobody_however_clear_the_voices(groups):
    dogs = np.arange(12) % 2

    assert set(named(bouts_of(dogs, groups, apart=5), dogs).doubts) == {TOO_FEW}


def test_a_stranger_gets_no_name_and_voices_keep_dogs_apart():
    dogs = np.arange(60) % 3
    bouts = bouts_of(dogs, np.arange(60), apart=1.5)

    naming = named(bouts, np.where((dogs < 2) & (np.arange(60) < 30), dogs, -1))

    is_told = naming.doubts == ""
    assert not is_told[dogs == 2].any()
    assert is_told[dogs < 2].mean() > 0.7
    assert (naming.classes == dogs)[is_told].all()
    assert len(set(zip(group_voices(bouts, seed=0), dogs, strict=True))) == 3


def test_the_nearest_labelled_bark_is_of_the_same_dog_and_never_the_bouts_own():
    dogs = np.arange(18) % 3
    bouts = bouts_of(dogs, np.arange(18), apart=4)

    nearest = bouts.owners[nearest_barks(bouts, np.arange(18) < 6)]

    assert (dogs[nearest] == dogs).all()
    assert (nearest < 6).all()
    assert (nearest != np.arange(18)).all()
    assert nearest_barks(bouts, np.arange(18) == 0)[0] == -1
