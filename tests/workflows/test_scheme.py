import pytest

from harken.core.errors import InputError
from harken.workflows.scheme import copy_starter, read_scheme

HEADER = "kind,name,category,description\n"
PLAY = "context,play,,Having fun\n"


@pytest.mark.parametrize("name", ["mine.csv", "mine.xlsx"])
def test_a_copy_of_the_starter_reads_the_same_and_is_never_written_over(tmp_path, name):
    copy_starter(tmp_path / name)
    scheme = read_scheme(tmp_path / name)

    assert scheme == read_scheme(None)
    assert list(scheme.descriptions["context"]) == ["play", "agitation", "loneliness"]
    assert set(scheme.categories.values()) == {"health", "attention-seeking", "reactive", "intent-driven"}
    with pytest.raises(InputError, match="there already"):
        copy_starter(tmp_path / name)


def test_case_semicolons_and_a_missing_category_column_do_not_matter(tmp_path):
    (tmp_path / "s.csv").write_text("Kind;Name;Description\nContext; Spaß ;Es spielt\nACTION;dig;Digs\n", "utf-8-sig")

    scheme = read_scheme(tmp_path / "s.csv")

    assert (scheme.descriptions["context"], scheme.categories) == ({"Spaß": "Es spielt"}, {"dig": ""})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name\nplay\n", "--copy-scheme"),
        (HEADER, "has no context"),
        (HEADER + "mood,play,,Fun\n", "row 2: kind is 'mood'"),
        (HEADER + PLAY + "context,Play,,Again\n", "row 3: .* earlier row"),
        (HEADER + "context,play,,\n", "row 2: description is empty"),
        (HEADER + "context,Cannot tell,,No idea\n", "other than 'cannot tell'"),
        (HEADER + PLAY + "action,dig,hobby,Digs\n", "row 3: category is 'hobby'"),
        (HEADER + "context,play,health,Fun\n", "Only an action"),
        (HEADER + PLAY * 201, "may have 200"),
    ],
)
def test_a_faulty_scheme_is_refused_with_its_row(tmp_path, text, message):
    (tmp_path / "s.csv").write_text(text)

    with pytest.raises(InputError, match=message):
        read_scheme(tmp_path / "s.csv")
