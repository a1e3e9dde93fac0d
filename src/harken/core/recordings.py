"""What is known of a recording without decoding it."""

from dataclasses import dataclass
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
