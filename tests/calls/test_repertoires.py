import numpy as np

from harken.calls.repertoires import Recipe, Resample, calls_of, count_interval, resample, sort_calls, stabilities


def test_stability_is_the_mean_jaccard_overlap_over_the_resamples_that_hold_the_type():
    types = np.array([0, 0, 0, 0, 1, 1, 2])
    joined = Resample(np.arange(6), np.zeros(6, int))
    split = Resample(np.arange(4), np.array([0, 0, 0, 1]))

    np.testing.assert_allclose(stabilities(types, [joined, split]), [(4 / 6 + 3 / 4) / 2, 2 / 6, np.nan])


def test_the_interval_leaves_out_a_twentieth_at_each_end_and_holds_the_number_found():
    counts = [2, 5, *[6] * 16, 7, 30]

    assert count_interval(6, counts) == (5, 7)
    assert count_interval(9, counts) == (5, 9)


def test_recordings_are_resampled_whole_so_a_type_from_one_of_them_widens_the_interval():
    recordings = np.repeat(np.arange(8), 20)
    vectors = np.random.default_rng(0).normal(size=(160, 5)) + 20 * (recordings == 0)[:, None]
    calls = calls_of(vectors.astype(np.float32), recordings, np.arange(160), "valleys")

    drawn = [resample(Recipe(), (calls, number)) for number in range(12)]

    assert {int(size) for one in drawn for size in np.bincount(recordings[one.rows])} == {0, 20}
    assert [one.types.max() for one in drawn] == [int(0 in one.rows) for one in drawn]
    assert count_interval(2, [one.types.max() + 1 for one in drawn]) == (1, 2)


def test_one_recording_is_resampled_in_stretches_of_time():
    starts = np.random.default_rng(0).permutation(100)

    calls = calls_of(np.zeros((100, 2), np.float32), np.zeros(100, int), starts, "valleys")

    assert calls.blocks.tolist() == (starts // 5).tolist()


def test_the_first_exemplar_is_central_and_the_others_span_the_type():
    line = np.linspace(0, 1, 101, dtype=np.float32)[:, None]

    (exemplars,) = sort_calls(Recipe(), calls_of(line, np.arange(101), np.zeros(101, int), "valleys")).exemplars

    assert exemplars[0] == 50
    assert sorted(exemplars[1:] // 25) == [0, 1, 2, 3]
