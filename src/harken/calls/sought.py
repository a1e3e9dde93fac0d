"""What to listen for among YAMNet's classes, and the names that people give it."""

import difflib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harken.core.arrays import Floats
from harken.core.errors import InputError

DOG, SPEECH = "dog", "speech"
N_TRACKS = 5
SCORE, SURE, DISTINCT, RIVAL, KIN = range(N_TRACKS)
"""The columns of a label's tracks."""

_DOG_GROUPS = (
    ["Dog", "Bark", "Yip", "Howl", "Bow-wow", "Growling", "Whimper (dog)"],
    ["Dog", "Bark", "Bow-wow"],
    ["Bark", "Bow-wow"],
    ["Fowl", "Chicken, rooster", "Crowing, cock-a-doodle-doo", "Baby cry, infant cry", "Cat", "Sneeze", "Cough"],
    ["Animal"],
    ["Bird", "Insect", "Livestock, farm animals, working animals", "Speech"],
)
_SPEECH_SOUNDS = ["Speech", "Child speech, kid speaking", "Conversation", "Narration, monologue"]


class Sought(NamedTuple):
    """A label, and groups of classes by their numbers. docs/bouts.md gives the rules that use them."""

    label: str
    classes: Sequence[int]
    sure: Sequence[int]
    """Those that can start a bout. A howl cannot: roosters get that class too."""
    distinct: Sequence[int] = ()
    """Those that a rival's sound does not get."""
    rivals: Sequence[int] = ()
    kin: Sequence[int] = ()
    """What the model falls back on when the sound is faint."""
    strangers: Sequence[int] = ()
    """Other reasons for a score of the kin."""
    start: float = 0.3
    doubt: float = 0.3
    """From here up to `start`, a bout stands only if its sounds pass when they are heard alone."""
    hold: float = 0.15
    reach: int = 4
    """Windows that start within so many hops of one another are joined."""

    def tracks(self, scores: Floats) -> Floats:
        """For each row of scores, the best of each group. The kin count by their lead over rivals and strangers."""
        groups = self.classes, self.sure, self.distinct, self.rivals, self.kin, self.strangers
        *best, kin, stranger = (scores[:, list(group)].max(axis=1, initial=0) for group in groups)
        return np.column_stack([*best, kin - np.maximum(best[RIVAL], stranger)])


def sought_among(names: Sequence[str], wanted: Sequence[str]) -> list[Sought]:
    """What to listen for, given the model's class `names`. With nothing `wanted`, dogs and speech."""
    speech, dog, sure, distinct, rivals, kin, strangers = (
        [names.index(name) for name in group] for group in (_SPEECH_SOUNDS, *_DOG_GROUPS)
    )
    known = {_plain(name): Sought(name, [at], [at]) for at, name in enumerate(names)}
    known[DOG] = known["dogs"] = Sought(
        DOG, dog, sure, distinct, rivals, kin, strangers, start=0.45, doubt=0.08, reach=12
    )
    # Speech is the model's commonest class: applause, sneezes and crying all get middling scores for it.
    known[SPEECH] = Sought(SPEECH, speech, speech, start=0.8, doubt=0.8, hold=0.4)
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
    """One of a class's names is enough, as rooster is for "Chicken, rooster", if no other class shares it."""
    if len(owners := [one for name, one in known.items() if word in name.split(",")]) == 1:
        return owners[0]
    synonyms = {part: one for name, one in known.items() for part in name.split(",")}
    near = [synonyms[part] for part in difflib.get_close_matches(word, synonyms, cutoff=0.7)]
    holding = [one for name, one in known.items() if word and word in name]
    labels = list(dict.fromkeys(f'"{one.label}"' for one in owners + near + holding))[:6]
    advice = f"Did you mean {' or '.join(labels)}?" if labels else "docs/bouts.md tells how to list the classes."
    raise InputError(f'YAMNet has no class "{word}". {advice}')
