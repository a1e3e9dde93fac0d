"""A study: the corpora that are compared and the settings, as a TOML file holds them."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from harken.core.errors import InputError
from harken.core.words import some
from harken.formats.files import read_text

VARIANTS = ("coarsening", "geometry", "level", "padding")
PATHS = ("audio", "events", "metadata")
MOST_CORPORA, MOST_K = 24, 1000
_BOUNDS = {
    "seed": (0, 2**63 - 1),
    "draws": (1, 1000),
    "shuffles": (10, 10_000),
    "clusterings": (1, 1000),
    "events": (32, 1_000_000),
    "pool": (32, 10_000_000),
}


@dataclass(frozen=True)
class Plan:
    """Where a corpus is, and what its fields mean. docs/compare.md describes each."""

    name: str = ""
    audio: Sequence[Any] = ()
    events: Sequence[Any] = ()
    metadata: Sequence[Any] = ()
    set: Sequence[str] = ()
    where: Sequence[str] = ()
    only: Mapping[str, str] = field(default_factory=dict)
    type: str | None = None
    encoder: str | None = None
    source: Sequence[str] = ()
    sequence: Sequence[str] = ()
    order: str | None = None
    ordered: bool = True
    check: Sequence[str] = ()


@dataclass(frozen=True)
class Study:
    corpora: Sequence[Plan]
    encoders: Sequence[str] = ()
    k: Sequence[int] = (16, 24, 32)
    draws: int = 50
    shuffles: int = 100
    clusterings: int = 50
    variants: Sequence[str] = VARIANTS
    descriptors: str = "descriptors"
    events: int = 5000
    """The most in a matched draw."""
    pool: int = 12_000
    """The most that are encoded, of each corpus."""
    seed: int = 0


def read_study(path: Path) -> Study:
    """Paths in it count from its own folder."""
    try:
        table = tomllib.loads(read_text(path).decode())
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Write a Windows path in 'single quotes'.") from error
    return study_from(table, folder=path.parent, origin=str(path))


def study_from(table: Mapping[str, Any], *, folder: Path, origin: str) -> Study:
    corpora = table.get("corpus")
    if not isinstance(corpora, Mapping) or not all(isinstance(one, Mapping) for one in corpora.values()):
        raise InputError(f"{origin} needs a table for each corpus, headed as in [corpus.finches].")
    if not 2 <= len(corpora) <= MOST_CORPORA:
        raise InputError(
            f"{origin} has {len(corpora)}, but a study takes 2 to {MOST_CORPORA} corpora. "
            "For one, use harken structure."
        )
    plans = [_filled(Plan(str(name)), one, f"{origin}, corpus {name}") for name, one in corpora.items()]
    study: Study = _filled(
        Study([_located(plan, folder) for plan in plans]), {k: v for k, v in table.items() if k != "corpus"}, origin
    )
    _check_ranges(study, origin)
    return study


def study_text(study: Study) -> str:
    """JSON's strings, numbers and lists are TOML's too."""

    def lines(values: object, default: object) -> list[str]:
        given = {name: value for name, value in vars(values).items() if name not in ("name", "corpora")}
        return [
            f"{name} = {_toml(value)}"
            for name, value in given.items()
            if value and (default is None or value != getattr(default, name))
        ]

    parts = [lines(study, None), *([f"[corpus.{_toml(plan.name)}]", *lines(plan, Plan())] for plan in study.corpora)]
    return "\n\n".join("\n".join(part) for part in parts) + "\n"


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_toml(name)} = {_toml(one)}" for name, one in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


def _filled(defaults: Any, given: Mapping[str, Any], origin: str) -> Any:
    """A setting that may have several values may also be given one."""
    known, values = [one.name for one in fields(defaults) if one.name not in ("name", "corpora")], {}
    for name, value in given.items():
        if name not in known:
            raise InputError(f"{origin}: there is no setting {name!r}. There are {some(known, 20)}.")
        default = getattr(defaults, name)
        if isinstance(default, tuple):
            value = tuple(value) if isinstance(value, list | tuple) else (value,)
            is_right = name in PATHS and not any(isinstance(one, int | float | list | dict) for one in value)
            is_right = is_right or all(type(one) is (int if name == "k" else str) for one in value)
        else:
            is_right = type(value) is (str if default is None else type(default))
        if not is_right:
            raise InputError(f"{origin}: {name} cannot be {value!r}. docs/compare.md lists what each setting takes.")
        values[name] = value
    return replace(defaults, **values)


def _located(plan: Plan, folder: Path) -> Plan:
    paths: dict[str, Any] = {
        name: [folder / Path(one).expanduser() if isinstance(one, str) else one for one in getattr(plan, name)]
        for name in PATHS
    }
    encoder = plan.encoder
    if encoder and encoder.startswith("vectors:"):
        encoder = f"vectors:{folder / Path(encoder.partition(':')[2]).expanduser()}"
    return replace(plan, **paths, encoder=encoder)


def _check_ranges(study: Study, origin: str) -> None:
    for name, (least, most) in _BOUNDS.items():
        if not least <= getattr(study, name) <= most:
            raise InputError(f"{origin}: {name} must be from {least:,} to {most:,}, not {getattr(study, name)}.")
    if not study.k or not all(2 <= one <= MOST_K for one in study.k):
        raise InputError(f"{origin}: each k must be from 2 to {MOST_K:,}.")
    for name in ("encoders", "k", "variants"):
        if len(set(values := getattr(study, name))) < len(values):
            raise InputError(f"{origin}: {name} names a value twice.")
    if unknown := set(study.variants) - set(VARIANTS):
        raise InputError(f"{origin}: there is no variant {min(unknown)!r}. There are {some(VARIANTS)}.")
