import pytest


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty current folder, and so a new default collection."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HARKEN_COLLECTION", raising=False)
    return tmp_path
