import os

import pytest

from harken.core.errors import InputError
from harken.core.output import check_output, whole_file, whole_folder


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "hits.csv"
    path.write_text("old")

    with pytest.raises(KeyboardInterrupt), whole_file(path) as partial:  # noqa: PT012
        partial.write_text("half")
        raise KeyboardInterrupt

    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("hits.csv", "old")]


def test_a_failed_folder_leaves_the_old_one(tmp_path):
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/a.txt").write_text("old")

    with pytest.raises(InputError, match="cannot be written"), whole_folder(tmp_path / "labels") as partial:
        (partial / "no/such/folder.txt").write_text("new")

    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.txt", "labels"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "hits.csv"
    path.touch(mode=0o600)

    with whole_file(path) as partial:
        partial.write_text("new")

    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("in.csv", "one of the inputs"), ("link.csv", "one of the inputs"), ("", "is a folder"), ("in.csv/x", "written")],
)
def test_an_unfit_output_is_refused(tmp_path, name, cause):
    (tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").hardlink_to(tmp_path / "in.csv")

    with pytest.raises(InputError, match=cause):
        check_output(tmp_path / name, [tmp_path / "in.csv"])
