import pytest

from harken.core.errors import InputError
from harken.formats.names import NameIndex, respell

KNOWN = ["north/a.wav", "south/a.wav", "b.1.wav", "deep/bär.WAV"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("E:\\cards\\north\\a.wav", ["north/a.wav"]),
        ("a.wav", ["north/a.wav", "south/a.wav"]),
        ("./Ba\u0308r.wav", ["deep/bär.WAV"]),
        ("b.1", ["b.1.wav"]),
        ("b.1_labels", ["b.1.wav"]),
        ("west/a.wav", []),
        ("th/a.wav", []),
        ("b.1.flac", []),
    ],
)
def test_names_agree_by_their_endings(name, expected):
    assert NameIndex(KNOWN).find(name) == expected


def test_two_recordings_of_one_table_are_never_merged():
    names = ["a.wav", "A.wav", "site/a.wav"]

    assert list(respell(names, like=["a.wav"]).values()) == names


@pytest.mark.parametrize(("names", "like"), [(["a.wav"], KNOWN), (KNOWN, ["a.wav"]), (["a.wav", "a.flac"], ["a"])])
def test_an_ambiguous_name_is_refused(names, like):
    with pytest.raises(InputError, match="could be"):
        respell(names, like=like)
