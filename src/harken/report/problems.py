"""Problems grouped by their reason, so that 3,000 empty files do not bury the one that is damaged."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from harken.core.errors import Problem

_MOST_GROUPS = 20
_MOST_FILES = 100
_OPENING_WORDS = 5
_NUMBER = re.compile(r"\d[\d,.]*")


class Group(NamedTuple):
    reason: str
    total: int
    shown: Sequence[Problem]


class Problems(NamedTuple):
    total: int
    groups: list[Group]


def by_reason(problems: Sequence[Problem]) -> Problems:
    """Commonest first. Reasons that open alike are one, since they go on to name a file, a time or a size."""
    alike: dict[str, list[Problem]] = defaultdict(list)
    for problem in problems:
        alike[_NUMBER.sub("0", " ".join(problem.reason.split(" ", _OPENING_WORDS)[:_OPENING_WORDS]))].append(problem)
    ranked = sorted(alike.values(), key=len, reverse=True)
    groups = [Group(_shared_words(group), len(group), group[:_MOST_FILES]) for group in ranked[:_MOST_GROUPS]]
    if rest := [problem for group in ranked[_MOST_GROUPS:] for problem in group]:
        groups.append(Group("Other reasons", len(rest), rest[:_MOST_FILES]))
    return Problems(len(problems), groups)


def _shared_words(problems: list[Problem]) -> str:
    reasons = [reason.split() for reason in {problem.reason for problem in problems}]
    if len(reasons) == 1:
        return problems[0].reason
    opening = _opening(reasons)
    ending = _opening([words[len(opening) :][::-1] for words in reasons])[::-1]
    return " ".join([*opening, "\N{HORIZONTAL ELLIPSIS}", *ending])


def _opening(sentences: list[list[str]]) -> list[str]:
    return [words[0] for words in takewhile(lambda words: len(set(words)) == 1, zip(*sentences, strict=False))]
