"""Progress on standard error: one line that is redrawn on a terminal, and a line now and then in a log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self, TextIO

from harken.cli.text import plain
from harken.core.words import duration

_TERMINAL_INTERVAL_S = 0.2
_LOG_INTERVAL_S = 10.0


class ProgressLine:
    """A `jobs.runner.Progress`. Leaving its `with` block clears the line for what is printed next."""

    def __init__(self, stream: TextIO, clock: Callable[[], float] = time.monotonic) -> None:
        self._stream, self._clock = stream, clock
        self._is_terminal = stream.isatty()
        self._started_s: dict[str, float] = {}
        self._interval_s = _TERMINAL_INTERVAL_S if self._is_terminal else _LOG_INTERVAL_S
        self._due_s = clock() + self._interval_s
        self._width = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()

    def say(self, sentence: str) -> None:
        """A line that stays."""
        self._clear()
        self._write(f"{sentence}\n")

    def __call__(self, title: str, done: int, total: int, /) -> None:
        now_s = self._clock()
        if done == 0 or title not in self._started_s:
            self._started_s[title] = now_s
        if now_s < self._due_s or (done == 0 and not self._is_terminal):
            return
        line = f"{title}: {done / total:.0%} ({done:,} of {total:,})"
        if 0 < done < total:
            line += f", {duration((now_s - self._started_s[title]) * (total - done) / done)} left"
        self._due_s = now_s + self._interval_s
        if self._is_terminal:
            self._width = max(self._width, len(line))
        self._write(f"\r{line:{self._width}}" if self._is_terminal else f"{line}\n")

    def _clear(self) -> None:
        if self._width:
            self._write(f"\r{'':{self._width}}\r")

    def _write(self, text: str) -> None:
        print(text, end="", file=self._stream, flush=True)


class _Notices(logging.Handler):
    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__()
        self._say = say

    def emit(self, record: logging.LogRecord) -> None:
        self._say(plain(record.getMessage()))


@contextmanager
def notices_to(say: Callable[[str], None]) -> Iterator[None]:
    """Within the block, what the library logs, such as its estimates of time and disk, is said."""
    logger, handler = logging.getLogger("harken"), _Notices(say)
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
