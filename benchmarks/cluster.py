"""A real Dask scheduler and single-threaded workers, as processes on loopback."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client

_START_S = 60


class Loopback:
    """Its processes end with `exits`."""

    def __init__(self, folder: Path, exits: ExitStack) -> None:
        self._folder, self._exits, card = folder, exits, folder / "scheduler.json"
        card.unlink(missing_ok=True)
        self.scheduler = self._start(["scheduler", "--port", "0", "--scheduler-file", str(card)])
        deadline_s = time.monotonic() + _START_S
        while not (card.exists() and card.read_text().endswith("}")):
            if time.monotonic() > deadline_s or self.scheduler.poll() is not None:
                raise RuntimeError(f"The scheduler did not start. See {folder / 'dask.log'}.")
            time.sleep(0.05)
        self.address: str = json.loads(card.read_text())["address"]

    def add_worker(self, *, prefix: Sequence[str] = (), env: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
        """With no nanny, so that a worker that is killed stays dead."""
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", str(self._folder)]
        return self._start(["worker", self.address, *options], prefix, env)

    def wait_for_workers(self, count: int) -> None:
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=_START_S)

    def _start(
        self, arguments: Sequence[str], prefix: Sequence[str] = (), env: dict[str, str] | None = None
    ) -> subprocess.Popen[bytes]:
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        with (self._folder / "dask.log").open("ab") as log:
            command = [*prefix, sys.executable, "-m", "dask", *arguments, *local]
            process = subprocess.Popen(command, stdout=log, stderr=log, env=env, cwd=self._folder)
        self._exits.callback(process.wait)
        self._exits.callback(process.kill)
        return process


@contextmanager
def loopback_cluster(folder: Path) -> Iterator[Loopback]:
    with ExitStack() as exits:
        yield Loopback(folder, exits)
