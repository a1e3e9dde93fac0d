"""The errors that a user can act on. Anything else is a bug and keeps its traceback."""

from collections.abc import Iterable
from dataclasses import dataclass


class HarkenError(Exception):
    """A problem whose message names its cause and says what to change."""


class InputError(HarkenError, ValueError):
    """A file, table or option cannot be used as given."""


class UnreadableAudioError(InputError):
    """A file holds no audio that can be decoded. The message is the reason, without the path."""


class CollectionError(HarkenError):
    """The collection cannot be opened or written."""


@dataclass(frozen=True, slots=True)
class Problem:
    """A file, or a row of one, that was passed over or used only in part, and why."""

    file: str
    reason: str


def as_records(problems: Iterable[Problem]) -> list[dict[str, str]]:
    return [{"file": problem.file, "reason": problem.reason} for problem in problems]
