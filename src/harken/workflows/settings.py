"""Which methods a search uses, with the settings that were given for each."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harken.core.errors import InputError
from harken.core.output import PathName
from harken.core.words import some
from harken.encoders.registry import full_name
from harken.search.ibl.settings import Cut, IblSettings, LikenessSettings, checked
from harken.workflows.workspace import listed

Given = PathName | Mapping[str, Any]

LIKENESS, IBL, ARLO = "likeness", "ibl", "arlo"
_KINDS: dict[str, type[Cut]] = {LIKENESS: LikenessSettings, IBL: IblSettings}
_MOST_BYTES, _MOST_METHODS = 100_000, 8
_NOTES = "about"
"""Where `tune` says what the settings were tuned for."""


class Method(NamedTuple):
    name: str
    given: dict[str, Any]
    """The settings that were named. The method chooses the rest."""

    def as_json(self) -> dict[str, Any]:
        return {"method": self.name, **self.given}


PLAIN = Method(LIKENESS, {})


@dataclass(frozen=True, slots=True)
class Methods:
    members: list[Method]
    paths: list[Path]
    """The settings files."""
    encoder: str | None = None
    """It joins the default method."""

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.members]

    def as_json(self) -> list[dict[str, Any]]:
        return [one.as_json() for one in self.members]

    def describe(self) -> dict[str, str]:
        described = {"Method": f"a vote of {' and '.join(self.names)}" if len(self.members) > 1 else self.names[0]}
        described |= {"Encoder": self.encoder} if self.encoder else {}
        for number, (name, given) in enumerate(self.members, start=1):
            if given:
                title = f"Settings of {name}" + f" ({number})" * (self.names.count(name) > 1)
                described[title] = ", ".join(f"{key} {json.dumps(value)}" for key, value in given.items())
        return described


def choose_methods(
    method: str | Sequence[str] | None, settings: Given | Sequence[Given] | None, encoder: str | None = None
) -> Methods:
    """Settings name their method, so `method` is needed only for one that has none."""
    names = list(dict.fromkeys(map(method_named, listed(method))))
    paths = [Path(one) for one in listed(settings) if not isinstance(one, Mapping) and not _is_arlo(one)]
    members = [_read(one, names) for one in listed(settings)]
    members += [Method(name, {}) for name in names if name not in [one.name for one in members]]
    if len(members) > _MOST_METHODS:
        raise InputError(f"Up to {_MOST_METHODS} methods can vote, not {len(members)}.")
    members = sorted(members, key=lambda one: one.name != LIKENESS) or [PLAIN]
    if encoder is not None and PLAIN not in members:
        raise InputError(
            f"An encoder joins the method {LIKENESS}, with no settings, since tuned ones suit only its own scores. "
            "Leave out --method and --settings" + f", or add --method {LIKENESS} for a vote." * (members[0].name == IBL)
        )
    return Methods(members, paths, None if encoder is None else _encoder_named(encoder))


def _encoder_named(name: str) -> str:
    if name.lower().startswith(("columns:", "vectors:")):
        raise InputError("A search needs an encoder that listens to audio. Given vectors describe only known events.")
    return full_name(name)


def method_named(name: object) -> str:
    if (known := str(name).strip().lower()) not in _KINDS:
        raise InputError(f"There is no method {name!r:.40}. There are {some(_KINDS)}.")
    return known


def _is_arlo(source: Given) -> bool:
    return isinstance(source, str) and source.lower() == ARLO


def _read(source: Given, names: Sequence[str]) -> Method:
    try:
        if _is_arlo(source):
            values = {"method": IBL, **asdict(IblSettings())}
        else:
            values = dict(source) if isinstance(source, Mapping) else _parse(Path(source))
        values.pop(_NOTES, None)
        if "method" not in values and len(names) != 1:
            raise InputError('They do not say which method they are for. Add one, such as "method": "ibl".')
        name = method_named(values.pop("method")) if "method" in values else names[0]
        if names and name not in names:
            raise InputError(f"They are for the method {name}. Add --method {name} for a vote, or leave --method out.")
        return Method(name, checked(_KINDS[name], values))
    except InputError as error:
        raise InputError(f"The settings{'' if isinstance(source, Mapping) else f' {source}'}: {error}") from error


def _parse(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no such file. Name a JSON or TOML file, or {ARLO} for those of the ARLO paper.")
    form = "TOML" if path.suffix.lower() == ".toml" else "JSON"
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"The file is over {_MOST_BYTES:,} bytes, so it cannot be a file of settings.")
        values = tomllib.loads(path.read_text("utf-8-sig")) if form == "TOML" else json.loads(path.read_bytes())
    except InputError:
        raise
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"The file cannot be read as {form}: {error}.") from error
    if not isinstance(values, dict):
        raise InputError('The file must hold names and values, such as {"method": "ibl", "power": 8}.')
    return values


def as_file(method: Method, about: Mapping[str, Any]) -> str:
    return json.dumps({**method.as_json(), _NOTES: about}, indent=2, ensure_ascii=False) + "\n"
