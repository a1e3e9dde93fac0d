import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real annotated recordings (see docs/benchmarks.md)."""
    folder = os.environ.get("HARKEN_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("HARKEN_DATA does not name the folder of real recordings")
    return Path(folder).resolve()
