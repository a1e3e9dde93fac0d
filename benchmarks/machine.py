"""What the figures were measured on."""

import platform
import re
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil

from harken.jobs.local import usable_cores

_LIBRARIES = ("harken", "numpy", "numba", "scipy", "soundfile", "librosa", "opencv-python-headless", "torch")


def describe_machine() -> str:
    memory_gb = psutil.virtual_memory().total / 1e9
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    return (
        f"{_processor()}, {usable_cores()} cores, {memory_gb:.0f} GB, {platform.system()} {platform.machine()}.\n"
        f"Python {platform.python_version()}, {libraries}."
    )


def _processor() -> str:
    with suppress(OSError):  # On Linux, `platform` knows the architecture only.
        if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return platform.processor()
