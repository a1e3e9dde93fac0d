import numpy as np
import pytest

from benchmarks.households import household, part
from harken.calls.contexts import fit_contexts, time_of_day, what_each_adds
from harken.calls.profiles import context_profiles


def judged(seed, n_groups, *, learn=None, ask=None, **options):
    senses, classes, groups = household(seed, n_groups + 200, **options)
    known = groups < n_groups
    model = fit_contexts(part(senses, known, learn), classes[known], groups[known], seed=0)
    guesses, confidences, can_tell = model.judge(part(senses, ~known, ask))
    return guesses == classes[~known], confidences, can_tell


def test_where_there_is_nothing_it_seldom_tells_anything():
    assert sum(judged(seed, 20)[2].any() for seed in range(20)) <= 2


def test_senses_add_up_and_confidence_is_the_share_that_is_right():
    options = {"sound": 2, "words": 2, "picture": 2, "missing": 0.4}
    is_right, confidences, can_tell = np.hstack([judged(seed, 40, **options) for seed in range(4)])
    by_sound = np.hstack([judged(seed, 40, learn=["sound"], **options)[0] for seed in range(4)])

    assert is_right.mean() > by_sound.mean() + 0.05
    assert is_right[can_tell == 0].mean() < 0.65 < 0.85 < is_right[can_tell == 1].mean()
    for rows in np.array_split(np.argsort(confidences), 3):
        assert confidences[rows].mean() == pytest.approx(is_right[rows].mean(), abs=0.06)


def test_useless_senses_do_not_hurt():
    alone, joined = (np.mean([judged(s, 40, sound=2, learn=some)[0] for s in range(5)]) for some in (["sound"], None))

    assert joined >= alone - 0.01 > 0.7


def test_a_sense_stands_in_for_its_twin_and_a_bout_with_neither_is_not_told():
    senses, classes, groups = household(0, 140, picture=3)
    senses, known = {"picture": senses["picture"], "twin": senses["picture"]}, groups < 40
    model = fit_contexts(part(senses, known), classes[known], groups[known], seed=0)
    new = part(senses, ~known)
    both, one = model.judge(new), model.judge(new | {"picture": np.full((300, 1), np.nan)})

    assert one.confidences == pytest.approx(both.confidences, abs=0.1)
    assert one.can_tell.mean() > 0.8
    assert not model.judge({"picture": np.full((3, 384), np.nan)}).can_tell.any()


def test_time_goes_round_midnight_and_names_and_wide_vectors_serve():
    rng, classes = np.random.default_rng(0), np.repeat(["night", "meal"], 20)
    hours = (np.concatenate([np.zeros(20), np.tile([7, 18], 10)]) + rng.normal(0, 0.5, 40)) % 24
    senses = {"time": time_of_day(hours), "words": rng.normal(size=(40, 1536)) + (classes == "meal")[:, None]}
    model = fit_contexts(senses, classes, np.arange(40), seed=0)
    guesses, _, can_tell = model.judge({"time": time_of_day(np.array([23.9, 0.1, 7, 18, np.nan]))})

    assert guesses[:4].tolist() == ["night", "night", "meal", "meal"]
    assert can_tell.tolist() == [True] * 4 + [False]
    assert model.judge({"words": rng.normal(size=(1, 1536)) + 1}).classes == ["meal"]


@pytest.mark.parametrize(
    ("classes", "groups"),
    [([0], [0]), ([0, 1] * 4, range(8)), ([0] * 20, range(20)), ([0, 1] * 10, [0] * 20), ([0] * 15 + [1], range(16))],
)
def test_too_few_labels_tell_nothing(classes, groups):
    classes, groups = np.array(classes), np.array(groups)
    senses = {"sound": classes[:, None] + np.random.default_rng(0).normal(0, 0.01, (len(classes), 4))}
    model = fit_contexts(senses, classes, groups, seed=0)

    assert "takes" in model.doubt
    assert not model.judge(senses).can_tell.any()
    assert what_each_adds(senses, classes, groups, seed=0) == []


def test_the_table_credits_only_the_sense_that_knows():
    senses, classes, groups = household(0, 60, picture=4, missing=0.2)
    rows = {row["senses"]: row for row in what_each_adds(senses, classes, groups, seed=0)}

    assert len(rows) == 9
    assert rows["picture"]["bouts"] == np.isfinite(senses["picture"][:, 0]).sum()
    assert rows["picture"]["low"] > rows["picture"]["chance"]
    assert rows["all without picture"]["adds_low"] > 0.2
    for name in ("sound", "words", "time"):
        assert rows[name]["low"] < rows[name]["chance"]
        assert rows[f"all without {name}"]["adds_low"] < 0 < rows[f"all without {name}"]["adds_high"]


def test_dogs_are_alike_where_their_contexts_mean_the_same():
    vectors = np.array([[1, 0, 0], [0.96, 0.28, 0], [0, 0, 1], [np.nan] * 3], np.float32)
    dogs, contexts = np.repeat(["a", "b", "c", "d"], 30), np.repeat([0, 1, 2, 3], 30)
    profiles = context_profiles(dogs, contexts, vectors, np.arange(120), seed=0)

    assert profiles.shares == pytest.approx(np.eye(4))
    assert profiles.similarity[0] == pytest.approx([1, np.exp(-0.04 * 4), np.exp(-4), 0], abs=1e-6)
    assert profiles.low[0, 1] > 0.7 > 0.3 > profiles.high[0, 2] == profiles.high[2, 0]


def test_many_bouts_of_one_video_settle_nothing():
    dogs = np.repeat([0, 1], 50)
    profiles = context_profiles(dogs, dogs, np.eye(3, dtype=np.float32), dogs, seed=0)

    assert profiles.low[0, 1] < 0.05 < 0.99 < profiles.high[0, 1]
    assert profiles.share_intervals[0, 0].tolist() == [0, 1]


@pytest.mark.parametrize("count", [2, 8, 40])
@pytest.mark.parametrize("other", [[0.4, 0.3, 0.2, 0.1], [0.05, 0.05, 0.2, 0.7]])
def test_the_interval_holds_the_true_similarity(count, other):
    rng, shares = np.random.default_rng(0), np.array([[0.4, 0.3, 0.2, 0.1], other])
    products = shares @ np.exp(4 * (np.eye(4) - 1)) @ shares.T
    truth, held = products[0, 1] / np.sqrt(products.diagonal().prod()), 0
    for seed in range(30):
        contexts = np.concatenate([rng.choice(4, count, p=own) for own in shares])
        found = context_profiles(np.repeat([0, 1], count), contexts, np.eye(4), np.arange(2 * count), seed=seed)
        held += found.low[0, 1] - 1e-9 <= truth <= found.high[0, 1] + 1e-9

    assert held >= 27
