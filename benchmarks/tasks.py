"""Five-example search tasks, drawn from a table of true events."""

import numpy as np
import pandas as pd

MOST_PER_RECORDING = 3


def draw_examples(events_of_one_label: pd.DataFrame, rng: np.random.Generator, count: int = 5) -> pd.DataFrame:
    """The rows that a user might mark: a few consecutive events in each of a few recordings.

    The recordings come in random order and give at most three events each, unless that leaves too few,
    as when there is only one. The rows keep their index and columns.
    """
    recordings = [events for _, events in events_of_one_label.sort_values("start_s").groupby("file")]
    sizes = np.array([len(events) for events in recordings])
    if sizes.sum() < count:
        raise ValueError(f"Cannot draw {count} examples from {sizes.sum()} events.")
    most = MOST_PER_RECORDING
    while np.minimum(sizes, most).sum() < count:
        most += 1
    runs: list[pd.DataFrame] = []
    wanted = count
    for index in rng.permutation(len(recordings)):
        length = min(most, sizes[index], wanted)
        first = rng.integers(sizes[index] - length + 1)
        runs.append(recordings[index].iloc[first : first + length])
        if not (wanted := wanted - length):
            break
    return pd.concat(runs)
