"""From the scores of a classifier's windows to bouts, with edges that lie on the sound."""

import difflib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harken.core.arrays import Bools, Floats, Ints
from harken.core.errors import InputError

DOG, SPEECH = "dog", "speech"

_DOG_SOUNDS = ["Dog", "Bark", "Yip", "Howl", "Bow-wow", "Growling", "Whimper (dog)"]
_SURELY_DOG = ["Dog", "Bark", "Bow-wow"]
_LIKE_DOGS = ["Fowl", "Chicken, rooster", "Crowing, cock-a-doodle-doo", "Baby cry, infant cry", "Cat"]
_SPEECH_SOUNDS = ["Speech", "Child speech, kid speaking", "Conversation", "Narration, monologue"]
_MOST_STEP_WINDOWS = 4
_QUIET_FRAMES, _OVER_FLOOR_DB, _UNDER_PEAK_DB, _FLOOR_PERCENT = 5, 6, 35, 5


class Sought(NamedTuple):
    """A bout needs a window where a `sure` class beats the `rivals` by `start`, and lasts while any scores `hold`."""

    label: str
    classes: list[int]
    sure: list[int]
    rivals: list[int]
    start: float = 0.3
    hold: float = 0.15

    def tracks(self, scores: Floats) -> Floats:
        """For each row of scores: that of the label, and the lead of its sure classes over the rivals."""
        rivals = scores[:, self.rivals].max(axis=1, initial=0)
        return np.column_stack([scores[:, self.classes].max(axis=1), scores[:, self.sure].max(axis=1) - rivals])


def sought_among(names: Sequence[str], wanted: Sequence[str]) -> list[Sought]:
    """What to listen for, given the model's class `names`. With nothing `wanted`, dogs and speech."""
    dog, sure, rivals, speech = (
        [names.index(name) for name in group] for group in (_DOG_SOUNDS, _SURELY_DOG, _LIKE_DOGS, _SPEECH_SOUNDS)
    )
    known = {_plain(name): Sought(name, [at], [at], []) for at, name in enumerate(names)}
    # Speech is the model's commonest class: applause, sneezes and crying all get middling scores for it.
    known |= {DOG: Sought(DOG, dog, sure, rivals), SPEECH: Sought(SPEECH, speech, speech, [], 0.8, 0.4)}
    chosen = [one for text in wanted or (DOG, SPEECH) for one in _named(text, known)]
    return list({one.label: one for one in chosen}.values())


def _plain(name: str) -> str:
    return ",".join(filter(None, (" ".join(part.split()) for part in name.casefold().split(","))))


def _named(text: str, known: dict[str, Sought]) -> list[Sought]:
    """Commas part names, and also lie within them. The longest name that fits is taken."""
    parts, chosen = _plain(text).split(","), []
    while parts:
        count = next((count for count in range(len(parts), 0, -1) if ",".join(parts[:count]) in known), 0)
        chosen.append(known[",".join(parts[:count])] if count else _by_synonym(parts[0], known))
        parts = parts[count or 1 :]
    return chosen


def _by_synonym(word: str, known: dict[str, Sought]) -> Sought:
    """ "Rooster" is enough for "Chicken, rooster", as no other class goes by that name."""
    if len(owners := [one for name, one in known.items() if word in name.split(",")]) == 1:
        return owners[0]
    synonyms = {part: one for name, one in known.items() for part in name.split(",")}
    near = [synonyms[part] for part in difflib.get_close_matches(word, synonyms, cutoff=0.7)]
    holding = [one for name, one in known.items() if word and word in name]
    labels = list(dict.fromkeys(f'"{one.label}"' for one in owners + near + holding))[:6]
    advice = f"Did you mean {' or '.join(labels)}?" if labels else "docs/bouts.md tells how to list the classes."
    raise InputError(f'YAMNet has no class "{word}". {advice}')


def join_windows(tracks: Floats, sought: Sought) -> Ints:
    """Each bout's first and last window, from `tracks` of shape (windows, 2). Pauses of up to 1 s are bridged."""
    runs = _runs(tracks[:, 0] >= sought.hold)
    n_sure = np.append(0, np.cumsum(tracks[:, 1] >= sought.start))
    runs = runs[n_sure[runs[:, 1]] > n_sure[runs[:, 0]]] - [0, 1]
    is_apart = runs[1:, 0] - runs[:-1, 1] > _MOST_STEP_WINDOWS
    return np.column_stack(
        [np.append(runs[:1, 0], runs[1:, 0][is_apart]), np.append(runs[:-1, 1][is_apart], runs[-1:, 1])]
    )


def tightened(levels_db: Floats, start: int, stop: int, *, window: int) -> tuple[int, int]:
    """The frames where the sound rises from quiet and falls back. `start` and `stop` are those of its windows."""
    first, stop = max(start - 3 * window, 0), min(stop, len(levels_db))
    around = levels_db[first : stop + 3 * window]
    floor_db = np.percentile(around, _FLOOR_PERCENT)
    is_loud = around > max(floor_db + _OVER_FLOOR_DB, levels_db[start:stop].max() - _UNDER_PEAK_DB)
    end = first + len(around)
    onset, offset = first + _onset(is_loud, start - first, window), end - _onset(is_loud[::-1], end - stop, window)
    return (onset, offset) if onset < offset else (start, stop)


def _onset(is_loud: Bools, start: int, window: int) -> int:
    """The first rise in the window, or else the last shortly before it. Without one, the window's middle half."""
    runs = _runs(is_loud)
    rises = runs[runs[:, 0] - np.append(-_QUIET_FRAMES, runs[:, 1])[:-1] >= _QUIET_FRAMES, 0]
    if start == 0 and is_loud[:_QUIET_FRAMES].any():
        return int(rises[0])
    if len(inside := rises[(rises >= start) & (rises < start + window)]):
        return int(inside[0])
    before = rises[(rises < start) & (rises >= start - window)]
    return int(before[-1]) if len(before) else start and start + window // 4


def _runs(is_so: Bools) -> Ints:
    return np.flatnonzero(np.diff(is_so, prepend=False, append=False)).reshape(-1, 2)


def bark_evidence(scores: Floats, names: Sequence[str]) -> Floats:
    """For sounds that were heard alone: their scores as a dog, as any animal, and as anything that is no animal."""
    dog, speech = sought_among(names, ())
    return np.column_stack(
        [scores[:, dog.classes].max(axis=1), scores[:, names.index("Animal")], scores[:, speech.classes].max(axis=1)]
    )


def are_barks(evidence: Floats) -> Bools:
    return np.asarray(evidence[:, 0] >= 0.1)
