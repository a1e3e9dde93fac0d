"""What is known of a recording without decoding it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Header:
    """The shape of a file's audio. `rate_hz` is the real-world rate, with any time expansion undone."""

    rate_hz: int
    n_samples: int
    n_channels: int
    expansion: float = 1.0
    flaw: str | None = None
    """Why the file is flagged although it can be used, such as a header that was never finished."""

    @property
    def duration_s(self) -> float:
        return self.n_samples / self.rate_hz

    @property
    def nyquist_hz(self) -> float:
        return self.rate_hz / 2


@dataclass(frozen=True, slots=True)
class Recording:
    """A recording of the collection, at one of its locations. `name` is what tables and messages call it."""

    id: int
    name: str
    path: Path
    fingerprint: str
    header: Header

    @property
    def has_audio(self) -> bool:
        """One that has none is known only from a table of events."""
        return self.header.n_samples > 0


@dataclass(frozen=True, slots=True)
class Clock:
    """When a recording starts. `time` is naive where its source names no zone."""

    time: datetime
    source: str


@dataclass(frozen=True, slots=True)
class Metadata:
    """What a file says of itself."""

    clock: Clock | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    gaps: tuple[tuple[int, int], ...] = ()
    """Where a triggered recorder left quiet out: the file's sample, and the samples of clock time missing before it."""
