import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflows.scenes import record, sweep

import harken
from benchmarks.sets.grammars import corpus
from harken.cli.main import run
from harken.jobs import local
from harken.sequences.blocks import Layout
from harken.sequences.ranks import ranked
from harken.workflows.corpora import _pooled
from harken.workflows.ordering import Ordering
from harken.workflows.outcome import TABLES
from harken.workflows.samples import Sample

QUICK = {"draws": 4, "shuffles": 10, "clusterings": 2, "k": [3, 4]}
NOTES = [sweep(1000, 2000, 0.08), sweep(3000, 2000, 0.08), sweep(4000, 4200, 0.12), sweep(600, 700, 0.1)]


@pytest.fixture(autouse=True)
def _few_repeats(monkeypatch, scratch):
    monkeypatch.setattr(Sample, "effort", lambda _, most, least: min(least, most))


def table(grammar="first_order", seed=0, n_sources=8):
    types, layout = corpus(grammar, np.random.default_rng(seed), n_sources)
    return pd.DataFrame({"animal": [f"A{one}" for one in layout.sources], "label": np.array(list("abcdef"))[types]})


def timed(plain):
    steps = plain.groupby("animal").cumcount()
    return plain.assign(file=plain["animal"] + ".wav", start_s=steps, end_s=steps + 0.5)


def singer(name, is_cyclic, n_days=4):
    rng, parts = np.random.default_rng(list(name.encode())), []
    for day in range(n_days):
        types = np.arange(32) % 4 if is_cyclic else rng.integers(4, size=32)
        sounds = [(0.2 + 0.25 * at, NOTES[one] * rng.uniform(0.5, 1)) for at, one in enumerate(types)]
        parts.append(record(f"{name}{day}.wav", sounds, 8.5).assign(label=types, bird=name, day=day))
    return pd.concat(parts, ignore_index=True)


def profile(events, **options):
    facts = harken.structure(events=events, **options).as_json()
    return {
        name: facts[name]
        for name in ("events", "blocks", "pairs", "beta", "gain_bits", "dependence_bits", "repair", "lz")
    }


def value(outcome, measure, corpus=""):
    findings = outcome.findings
    return findings[(findings["measure"] == measure) & (findings["corpus"] == corpus)].iloc[0]


def test_the_whale_table_gives_the_papers_arithmetic_and_is_flagged_as_sorted(data, capsys):
    command = ["structure", "--events", str(data / "whales" / "DominicaCodas.csv"), "--where", "row<=1501", "--json"]

    assert run([*command, "--type", "CodaType", "--source", "Date,Unit"]) == 0

    facts = json.loads(capsys.readouterr().out)
    assert [facts[name] for name in ("events", "blocks", "pairs", "triples")] == [1501, 113, 1388, 1275]
    assert facts["gain_bits"] == pytest.approx(2.074, abs=0.0005)
    assert facts["dependence_bits"] == pytest.approx(1.02, abs=0.03)
    assert "nClicks steps up 141 times and down 32" in facts["notes"][0]
    assert not Path("harken-collection").exists()


def test_times_an_order_column_and_the_rows_give_the_same():
    plain = table()
    expected, shuffled = profile(plain, source="animal"), timed(plain).sample(frac=1, random_state=0)
    dated = shuffled.assign(at=(pd.Timestamp("2024-05-01") + pd.to_timedelta(shuffled["start_s"], "min")).astype(str))

    assert profile(shuffled) == expected
    assert profile(shuffled.drop(columns="end_s")) == expected
    assert profile(dated[["animal", "label", "at"]], sequence="Animal", order="at") == expected


def test_a_table_as_excel_saves_it_gives_the_same():
    plain = table().assign(x=lambda one: one["label"].map(ord) / 4, t=lambda one: np.arange(len(one)) / 2)
    plain.to_csv("clean.csv", index=False)
    text = plain[::-1].rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
    Path("excel.csv").write_text(f"Calls of 2024\n\n{text}", encoding="utf-8-sig")
    plain.to_excel("book.xlsx", index=False)

    for options in ({}, {"encoder": "columns:x", "k": 6}):
        results = [
            profile(name, source="animal", order="t", **options) for name in ("clean.csv", "excel.csv", "book.xlsx")
        ]
        assert results[0] == results[1] == results[2]


def test_an_unknown_type_ends_a_sequence_but_a_rejected_event_does_not():
    plain = pd.DataFrame({"animal": "A", "label": list("ab" * 7 + "a")})
    is_odd = plain.index == 5

    assert profile(plain.assign(label=plain["label"].mask(is_odd)))["pairs"] == 12
    assert profile(timed(plain).assign(verdict=np.where(is_odd, "unsure", "")))["pairs"] == 12
    assert profile(timed(plain).assign(verdict=np.where(is_odd, "no", "")))["pairs"] == 13


def test_what_cannot_be_estimated_is_said_and_not_printed():
    alone, singles = (harken.structure(events=table(), **options) for options in ({}, {"sequence": "row"}))
    same = harken.structure(events=table().assign(label="a"), source="animal")

    assert "one source" in alone.notes[0]
    assert np.isnan(value(alone, "dependence_bits")["low"])
    assert value(alone, "dependence_bits")["p"] < 0.05
    assert "only one" in value(alone, "order_2_bits")["sentence"]
    assert singles.as_json()["gain_bits"] is None
    assert "0 pairs" in value(singles, "repair")["sentence"]
    assert same.as_json()["dependence_bits"] is None
    assert not any("nan" in one.findings["sentence"].sum() for one in (alone, singles, same))


def test_sorted_tables_and_overlapping_events_are_flagged():
    plain = table().assign(id=lambda one: range(len(one)), size=lambda one: np.random.default_rng(0).random(len(one)))

    def notes(events):
        return " ".join(harken.structure(events=events, source="animal").notes)

    assert not notes(plain)
    assert "sorted by label" in notes(plain.sort_values("label"))
    assert "size steps up" in notes(plain.sort_values("size"))
    assert "overlap the one before" in notes(timed(plain).assign(end_s=lambda one: one["end_s"] + 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"type": "kind"}, "the column(s)? kind"),
        ({"source": "day"}, "There is no field 'day'"),
        ({"type": "label", "encoder": "columns:row"}, "not both"),
        ({"encoder": "mfcc80"}, "needs audio"),
        ({"encoder": "columns:row", "k": 900}, "900 types cannot be made of"),
        ({"k": 5}, "goes with --encoder"),
        ({"order": "animal"}, "must be a number or a date"),
        ({"where": "label=z"}, "no events"),
        ({"out": "calls.csv"}, "one of the inputs"),
        ({"tables": "calls.csv"}, "is a file"),
    ],
)
def test_mistakes_are_named(options, message):
    table().to_csv("calls.csv", index=False)

    with pytest.raises(harken.InputError, match=message):
        harken.structure(events="calls.csv", **options)


def test_unknown_types_do_not_make_a_template_pass_for_order():
    rng, steps = np.random.default_rng(0), np.tile(np.arange(64), 24)
    labels = np.where(rng.random(len(steps)) < 0.1, "", np.array(list("abcdefgh"))[steps // 8])
    rows = np.arange(len(steps))

    outcome = harken.structure(
        events=pd.DataFrame({"label": labels, "animal": rows // 512, "song": rows // 64}),
        source="animal",
        sequence="song",
    )

    strict = outcome.findings.query("analysis == 'source and position, 8 bins'")
    assert strict["value"].tolist() == pytest.approx([0, 1, 1, 1])
    assert strict["p"].eq(1).all()


def test_a_coarse_order_leaves_the_rest_to_the_times_and_hides_no_sorting():
    events, plain = timed(table()).assign(day=1).sort_values("label"), table().assign(day=1).sort_values("label")

    assert profile(events, order="day") == profile(events)
    assert "sorted by label" in harken.structure(events=plain, source="animal", order="day").notes[0]


def test_dates_that_could_be_either_way_give_an_order_once_that_is_named():
    plain = pd.DataFrame({"label": list("abc"), "at": ["02/01/2024", "01/02/2024", "03/01/2024"]})

    with pytest.raises(harken.InputError, match="--date-order"):
        harken.structure(events=plain, order="at")
    pairs = harken.structure(events=plain, order="at", date_order="day-first").tables["transitions"]
    assert (pairs["current"] + pairs["next"]).tolist() == ["ac", "cb"]


def test_an_empty_line_in_one_column_parts_its_neighbours_and_na_is_noted():
    Path("calls.csv").write_text("label\n\n01\n1\n\n\nNA\n1\n\n")

    outcome = harken.structure(events="calls.csv")

    assert outcome.tables["transitions"][["current", "next"]].to_numpy().tolist() == [["01", "1"], ["NA", "1"]]
    assert any("Counted as types: 'NA'" in note for note in outcome.notes)


def test_the_users_own_file_in_the_folder_of_tables_is_kept():
    harken.structure(events=table(), tables=".")
    Path("ranks.csv").write_text("corpus,mine\n")
    harken.structure(events=table(), tables=".")
    Path("coverage.csv").write_text("corpus,mine\n")

    with pytest.raises(harken.InputError, match=r"coverage\.csv is not Harken's"):
        harken.structure(events=table(), tables=".")
    assert Path("coverage.csv").read_text() == Path("ranks.csv").read_text() == "corpus,mine\n"


def test_source_controls_use_the_given_columns_and_do_not_test_clusters_on_their_own_sounds():
    plain = table()
    x = pd.factorize(plain["animal"])[0] + np.random.default_rng(0).normal(0, 0.1, len(plain))

    outcome = harken.structure(events=plain.assign(x1=x, x2=3 * x + 1), encoder="columns:x*", k=4, source="animal")

    assert value(outcome, "source_r2")["value"] > 0.99
    assert np.isnan(value(outcome, "within_source_r2")["p"])


def test_sources_that_cannot_be_weighed_are_said_to_be_so():
    rows = np.arange(len(plain := table()))

    assert "mostly its own" in harken.structure(events=plain.assign(x=rows.clip(0, 3)), source="x").notes[0]
    assert "each source is one block" in value(harken.structure(events=plain, source="row"), "source_v")["sentence"]


def test_the_methods_tell_only_of_what_was_done():
    corpora = {"a": {"events": table()}, "b": {"events": table(n_sources=12), "ordered": False}}

    methods = harken.compare(QUICK | {"corpus": corpora}).methods

    assert "only one possible draw of 'a'" in methods
    assert "order was unknown" in methods
    assert not any(words in methods for words in ("Intervals", "Longer context", "Welch", "co-association"))


def test_a_corpus_of_one_type_has_no_rank_for_order():
    corpora = {"a": {"events": table().assign(label="a")}, "b": {"events": table()}}

    ranks = harken.compare(QUICK | {"corpus": corpora}).tables["ranks"]

    assert ranks[["dependence", "recurrence"]].isna().to_numpy().tolist() == [[True, True], [False, False]]
    assert ranked(np.array([1e-17, -1e-17, 1])).tolist() == [1.5, 1.5, 3]


def test_long_sequences_share_the_pool():
    sources = np.arange(4).repeat(5000)

    is_pooled = _pooled(
        Ordering(np.arange(20_000), Layout(sources, sources), "", []), 4096, np.random.default_rng(0), []
    )

    assert np.bincount(sources[is_pooled]).tolist() == [1024] * 4


def test_a_table_alone_does_not_borrow_the_audio_of_another_corpus():
    calls = singer("a", True)
    corpora = {"a": {"audio": "audio", "events": calls}, "b": {"events": calls.assign(label=calls["label"] % 2)}}

    outcome = harken.compare(QUICK | {"corpus": corpora})

    assert set(outcome.tables["coverage"]["corpus"]) == {"a"}


def test_a_study_that_by_wrote_takes_its_sheet_along():
    calls = timed(table())
    calls.drop(columns="animal").to_csv("calls.csv", index=False)
    pd.DataFrame({"file": calls["file"].unique(), "site": list("xy" * 4)}).to_csv("sites.csv", index=False)
    first = harken.compare(events="calls.csv", metadata="sites.csv", by="site")
    Path("moved").mkdir()
    for name in ("calls.csv", "sites.csv", "study-site.toml"):
        Path(name).rename(Path("moved", name))

    assert harken.compare("moved/study-site.toml", collection="fresh").findings.equals(first.findings)


def test_a_song_is_found_from_its_audio_alone():
    outcome = harken.structure("audio", events=singer("a", True), encoder="bands", k=4, report="song.html")

    assert value(outcome, "gain_bits")["value"] == pytest.approx(2, abs=0.05)
    assert value(outcome, "agreement with label")["value"] == pytest.approx(1)
    assert value(outcome, "order_1_bits")["value"] > 1.8
    assert "more than in shuffled blocks" in value(outcome, "order_1_bits")["sentence"]
    assert value(outcome, "next_r2")["p"] < 0.05
    assert set(outcome.tables["transitions"]["share"]) == {1}
    assert "K = 4" in outcome.methods


def test_a_study_ranks_corpora_on_equal_blocks_whatever_the_workers(monkeypatch):
    corpora = {
        name: {"events": table(name, 1, count), "source": "animal"}
        for name, count in (("first_order", 8), ("independent", 20), ("inventories", 9))
    }

    monkeypatch.setattr(local, "processes_pay", lambda *_: False)  # Other processes would lack the patched effort.

    one, two = (harken.compare(QUICK | {"corpus": corpora}, workers=count) for count in (1, 2))

    assert one.as_json() == two.as_json()
    assert one.tables["corpora"][["events", "blocks", "pairs", "triples"]].nunique().eq(1).all()
    ranks, contrasts = (
        one.tables["ranks"].set_index("corpus"),
        one.tables["contrasts"].query("measure == 'dependence_bits'"),
    )
    assert ranks.loc["first_order", ["dependence", "recurrence"]].tolist() == [1, 1]
    assert ranks.loc["inventories", "accumulation"] == 1
    assert ((contrasts["p_holm"] < 0.05) == (contrasts["corpus"] == "first_order")).all()


def test_a_study_of_audio_has_every_variant_and_table():
    pd.concat([singer("<i>a", True), singer("b", False), singer("c", True)]).to_csv("calls.csv", index=False)
    corpora = "".join(
        f'[corpus."{name}"]\naudio = "../audio"\nevents = "../calls.csv"\nonly = {{ bird = "{name}" }}\n'
        for name in ("<i>a", "b", "c")
    )
    Path("study").mkdir()
    settings = 'encoders = ["mfcc80", "bands"]\nk = 4\ndraws = 2\nshuffles = 10\nclusterings = 2\n'
    Path("study/s.toml").write_text(f"{settings}{corpora}ordered = false\n", encoding="utf-8-sig")

    outcome = harken.compare("study/s.toml", tables="tables", report="page.html")

    cells = pd.read_csv("tables/cells.csv")
    assert set(cells["variant"]) == {
        "as is",
        "coarsening",
        "geometry",
        "level",
        "padding",
        "physical",
        "metadata alone",
    }
    assert cells.query("variant == 'as is'").groupby("corpus").size().eq(4).all()
    assert outcome.tables["ranks"]["dependence"].tolist()[:2] == [1, 2]
    assert cells.query("corpus == 'c'")[["gain_bits", "repair"]].isna().all(axis=None)
    assert "not known" in value(outcome, "dependence_bits", "c")["sentence"]
    assert value(outcome, "coverage", "c")["value"] > 0
    assert outcome.tables["agreement"]["types_from"].tolist() == [
        "temporal",
        "location",
        "shape",
        "level",
        "metadata alone",
    ]
    assert {path.stem for path in Path("tables").iterdir()} == set(TABLES)
    assert all(Path("tables", f"{name}.csv").read_text().startswith(header) for name, header in TABLES.items())
    assert "<i>a" not in Path("page.html").read_text(encoding="utf-8")


def test_by_writes_a_study_that_gives_the_same_and_spares_an_edited_one(capsys):
    both = [table(name).assign(kind=f'{name}, "x"') for name in ("first_order", "independent")]
    pd.concat(both).to_csv("calls.csv", index=False)
    Path("study-kind.toml").write_text("# mine")

    assert (
        run(["compare", "--events", "calls.csv", "--by", "Kind", "--source", "animal", "--where", "label!=f", "--json"])
        == 0
    )

    facts = json.loads(capsys.readouterr().out)
    assert facts["written"] == ["study-kind-2.toml"]
    assert harken.compare("study-kind-2.toml").as_json() == facts | {"written": []}
    assert facts["corpora"][0]["types"] == 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"draw": 5}, "no setting 'draw'"),
        ({"draws": "many"}, "draws cannot be 'many'"),
        ({"k": [4, 4]}, "k names a value twice"),
        ({"draws": 0}, "draws must be from 1"),
        ({"variants": ["pitch"]}, "no variant 'pitch'"),
        ({"corpus": {"a": {}}}, "2 to 24 corpora"),
        ({"corpus": {"a": {"events": table()}, "b": {"events": table()[:30]}}}, "b has 30 events"),
        (
            {"corpus": {"a": {"events": table()}, "b": {"events": table(), "sequence": "row"}}},
            "sequences of b are very short",
        ),
        ({"corpus": {"a": {"events": table()}, "b": {"events": "none.csv"}}}, "Corpus b: .*none.csv"),
        ({"k": 999, "encoders": "columns:row"}, "Corpus a: 999 types cannot"),
    ],
)
def test_a_bad_study_is_refused(change, message):
    with pytest.raises(harken.InputError, match=message):
        harken.compare({"corpus": {"a": {"events": table()}, "b": {"events": table()}}} | change)
