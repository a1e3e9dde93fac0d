"""Numba compiles the kernels when they are first used, a wait that would otherwise pass for a hang."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core.event import Listener, install_listener

NOTICE = "Compiling for this processor, which can take half a minute. Later runs reuse the result."


class _Announcer(Listener):  # type: ignore[misc]
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._has_said = say, False

    def on_start(self, _: object) -> None:
        if not self._has_said:
            self._has_said = True
            self._say(NOTICE)

    def on_end(self, _: object) -> None:
        """Numba requires this of a listener."""


@contextmanager
def announce_compiling(say: Callable[[str], None]) -> Iterator[None]:
    """Within the block, `say` is called once if anything is compiled rather than loaded from Numba's cache."""
    with install_listener("numba:compile", _Announcer(say)):
        yield
