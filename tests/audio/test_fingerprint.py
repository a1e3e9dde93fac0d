import hashlib

import pytest

from harken.audio.fingerprint import full_hash, sample_hash
from harken.audio.source import open_file


def fingerprint(path, content):
    path.write_bytes(content)
    with open_file(path) as file:
        return sample_hash(file)


@pytest.mark.parametrize("size", [1, 4097, 65_536, 65_537, 3_000_000])
def test_a_fingerprint_follows_the_bytes_and_not_the_name(tmp_path, size):
    content = bytes(size)
    versions = [content, content, b"x" + content[1:], content[:-1] + b"y", content + b"\0"]
    prints = [fingerprint(tmp_path / f"{number}.wav", version) for number, version in enumerate(versions)]

    assert prints[0] == prints[1]
    assert len(set(prints)) == 4
    assert full_hash(tmp_path / "0.wav") == hashlib.sha256(content).hexdigest()
