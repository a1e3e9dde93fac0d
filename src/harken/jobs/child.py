"""A worker process on a pair of pipes. It ends with its parent, however that ends.

The standard library's pools run the user's script again in each process, and outlive a parent that is killed.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from harken.jobs.remote import settle_in

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_WATCH_S = 0.1


class ChildLostError(Exception):
    """The process did not start, was killed, or ended on an error in its task."""


class Child:
    """For one thread, except that any may kill it. The function is sent once, before the first task."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._unsent = pickle.dumps(function)
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
        except OSError as error:
            raise ChildLostError from error

    def call(self, task: object) -> Any:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        message, self._unsent = self._unsent + pickle.dumps(task), b""
        try:
            requests.write(message)
            requests.flush()
            return pickle.load(replies)
        except (OSError, ValueError, EOFError, pickle.UnpicklingError) as error:
            self.kill()
            raise ChildLostError from error

    def kill(self) -> None:
        with suppress(OSError), self._process:  # Closes the pipes, which may hold a message that nobody will read.
            self._process.kill()
        self._process.wait()


def _serve(parent_id: int) -> None:
    if os.name == "posix":  # Elsewhere the closed pipe ends it, after the task in hand.
        threading.Thread(target=_end_with, args=[parent_id], daemon=True).start()
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a library prints must not pass for a reply.
    gc.set_threshold(200_000)  # Importing the numerical libraries would otherwise set off hundreds of collections.
    function = pickle.load(sys.stdin.buffer)
    settle_in()
    while True:
        replies.write(pickle.dumps(function(pickle.load(sys.stdin.buffer))))
        replies.flush()


def _end_with(parent_id: int) -> None:
    while os.getppid() == parent_id:
        time.sleep(_WATCH_S)
    os._exit(1)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
