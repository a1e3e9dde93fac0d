"""Which recording a table means by a name: tables spell the same path with more or fewer folders."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath, PureWindowsPath

from harken.core.errors import InputError

Parts = tuple[str, ...]

_LABEL_SUFFIX = re.compile(r"[_ -](?:labels?|annotations?|selections)$")


class NameIndex:
    """Finds names among known ones. Two paths agree when one is the ending of the other."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = dict.fromkeys(known)

    def find(self, name: str) -> list[str]:
        """The known names that agree best: none, one, or several if `name` is ambiguous.

        Failing anything closer, case is ignored, one side may lack the extension (a table's stem), and
        `name` may end in a word such as "_labels".
        """
        if name in self._known:
            return [name]
        folded = _parts(name.casefold())
        bare = (*folded[:-1], _LABEL_SUFFIX.sub("", folded[-1]))
        return (
            self._spelled.find(_parts(name))
            or self._folded.find(folded)
            or self._stems.find(folded)
            or self._folded.find(_without_extension(folded))
            or self._stems.find(bare)
        )

    @cached_property
    def _spelled(self) -> "_Endings":
        return _Endings((_parts(name), name) for name in self._known)

    @cached_property
    def _folded(self) -> "_Endings":
        return _Endings((_parts(name.casefold()), name) for name in self._known)

    @cached_property
    def _stems(self) -> "_Endings":
        return _Endings((_without_extension(_parts(name.casefold())), name) for name in self._known)


def respell(names: Iterable[str], *, like: Iterable[str]) -> dict[str, str]:
    """Each of one table's names as another table spells it, or unchanged if the other lacks that recording."""
    index, spelled = NameIndex(like), {name: name for name in names}
    claims = defaultdict(list)
    for name in spelled:
        found = index.find(name)
        if len(found) > 1:
            raise _ambiguous(name, found)
        if found:
            claims[found[0]].append(name)
    for target, claimants in claims.items():
        spelled |= dict.fromkeys(_spellings_of(target, claimants), target)
    return spelled


def endings_of(name: str, *, is_foreign: bool = False) -> Iterator[str]:
    """The name itself and then, if its first folders may be another computer's, ever shorter endings of it."""
    yield name
    if is_foreign or PureWindowsPath(name).anchor:
        parts = PurePosixPath(name).parts
        yield from ("/".join(parts[start:]) for start in range(1, len(parts)))


def _spellings_of(target: str, claimants: list[str]) -> list[str]:
    """Of one table's names that all agree with `target`, those that mean it."""
    if target in claimants:
        claimants = [name for name in claimants if name == target or name.casefold() != target.casefold()]
    # A table that has both a.wav and site/a.wav means two recordings, and the one of equal depth is this one.
    closest = [name for name in claimants if len(_parts(name)) == len(_parts(target))] or claimants
    folders = {_parts(name)[:-1] for name in closest}
    extended = {parts[-1] for parts in map(_parts, closest) if _without_extension(parts)[-1] == _parts(target)[-1]}
    if len(folders) > 1 or len(extended - {_parts(target)[-1]}) > 1:
        raise _ambiguous(target, closest)
    return closest


class _Endings:
    def __init__(self, known: Iterable[tuple[Parts, str]]) -> None:
        self._whole: dict[Parts, list[str]] = defaultdict(list)
        self._endings: dict[Parts, list[str]] = defaultdict(list)
        for parts, name in known:
            self._whole[parts].append(name)
            for start in range(1, len(parts)):
                self._endings[parts[start:]].append(name)

    def find(self, parts: Parts) -> list[str]:
        shorter = (self._whole[parts[start:]] for start in range(1, len(parts)) if parts[start:] in self._whole)
        return self._whole.get(parts) or self._endings.get(parts) or next(shorter, [])


def _parts(name: str) -> Parts:
    path = posixpath.normpath(unicodedata.normalize("NFC", name).replace("\\", "/"))
    return tuple(part for part in path.split("/") if part != "..") or ("",)


def _without_extension(parts: Parts) -> Parts:
    return (*parts[:-1], posixpath.splitext(parts[-1])[0])


def _ambiguous(name: str, found: list[str]) -> InputError:
    return InputError(f"{name} could be {found[0]} or {found[1]}. Write enough of its path to tell them apart.")
