"""Tasks that worker processes can import."""

import os
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info


def nap(task):
    time.sleep(0.03)
    return task, os.getpid()


def nap_and_sign(folder, _):
    """Leaves the process's id in `folder`. It ends soon only in the coordinator."""
    Path(folder, str(os.getpid())).touch()
    time.sleep(0.05 if os.getpid() == int(os.environ["COORDINATOR"]) else 600)


def blas_threads(_=None):
    np.ones((2, 2)) @ np.ones((2, 2))
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def six_over(task):
    time.sleep(0.01)
    return 6 // task


def size_or_problem(path):
    try:
        return Path(path).stat().st_size
    except OSError:
        return "unreadable"


class Counted:
    """A function that notes each time it is unpickled, and where."""

    def __init__(self, log):
        self.log = log

    def __setstate__(self, state):
        self.log = state["log"]
        with self.log.open("a") as file:
            print(os.getpid(), file=file)

    def __call__(self, task):
        return nap(task)
