"""The methods that `find` can use, their settings, and their vote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harken.core.errors import InputError
from harken.core.output import PathName
from harken.jobs.runner import Pool
from harken.search.engine import Found, Request
from harken.store.cache import Cache
from harken.workflows.searching import search_labels
from harken.workflows.workspace import listed

Given = PathName | Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Methods:
    names: list[str]
    paths: list[Path]
    """The settings files."""

    def as_json(self) -> list[dict[str, Any]]:
        return [{"method": name} for name in self.names]

    def describe(self) -> dict[str, str]:
        return {"Method": ", ".join(self.names)}


def choose_methods(method: str | Sequence[str] | None, settings: Given | Sequence[Given] | None) -> Methods:
    if listed(settings) or set(listed(method)) - {"likeness"}:
        raise InputError("The only method is 'likeness', and it has no settings.")
    return Methods(["likeness"], [])


def run_methods(methods: Methods, requests: Mapping[str, Request], *, cache: Cache, pool: Pool) -> dict[str, Found]:
    return search_labels(requests, cache=cache, pool=pool)
