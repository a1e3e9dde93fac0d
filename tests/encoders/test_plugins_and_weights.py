import re
import sys
from pathlib import Path

import numpy as np
import pytest
from encoders.signals import tone, whole

from harken.core.errors import InputError
from harken.encoders import weights
from harken.encoders.registry import load_encoder

GUIDE = Path(__file__).parents[2] / "docs" / "encoders.md"


def test_the_guides_plug_in_is_found_by_its_entry_point(tmp_path, monkeypatch):
    guide, info = GUIDE.read_text(encoding="utf-8"), tmp_path / "harken_crossings-1.0.dist-info"
    group, name, target = re.search(r'entry-points\."(.+)"]\n(\w+) = "(.+)"', guide).groups()
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: harken-crossings\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n")
    (tmp_path / "harken_crossings.py").write_text(re.search(r"```python\n(# harken_cross.*?)```", guide, re.DOTALL)[1])
    monkeypatch.syspath_prepend(tmp_path)

    vectors = load_encoder("crossings", rate_hz=8_000).encode([whole(tone(441, rate_hz=48_000), 48_000)])

    np.testing.assert_allclose(vectors, [[[882]]], rtol=0.01)
    with pytest.raises(InputError, match="'crossings'"):
        load_encoder("crossing", rate_hz=8_000)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("openai/whisper-tiny", "torch", "torch"),
        ("avex:aves_bio", "avex", "avex"),
        (f"onnx:{GUIDE}", "onnxruntime", "models"),
    ],
)
def test_a_missing_extra_gets_its_command(name, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)

    with pytest.raises(InputError, match=re.escape(f"pip install '.[{extra}]'")):
        load_encoder(name, rate_hz=16_000)


def test_a_large_file_is_read_once_and_again_when_it_changes(tmp_path, monkeypatch):
    path, reads, sha256 = tmp_path / "weights", [], weights._sha256
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(weights, "_QUICKLY_HASHED_BYTES", 0)
    monkeypatch.setattr(weights, "_sha256", lambda file: reads.append(file) or sha256(file))

    path.write_bytes(b"one")
    first, again = weights.digest(path), weights.digest(path)
    path.write_bytes(b"other")

    assert first == again != weights.digest(path)
    assert len(reads) == 2
