"""What a search takes, refuses and writes."""

import json
from pathlib import Path

import pandas as pd
import pytest
from workflows.scenes import RATE_HZ, errors, find, mix, overlaps, record, save, spaced, sweep

import harken
from harken.cli.main import run
from harken.core.errors import InputError
from harken.formats.events import read_events
from harken.store.labels import append_verdicts
from harken.workflows.ingest import gather_recordings, open_collection

FIND = ["find", "audio", "--examples", "five.csv", "--workers", "1"]


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARKEN_COLLECTION", "collection")
    truth = pd.concat([record("a.wav", spaced(sweep())), record("b.wav", spaced(sweep(), step_s=1.71))])
    truth.head().to_csv("five.csv", index=False)
    return truth


@pytest.fixture
def refusal(capsys):
    def message(*arguments):
        assert run(arguments) == 1
        out, err = capsys.readouterr()
        assert out == ""
        return err

    return message


def test_a_missing_or_empty_folder_is_named(refusal):
    assert "no file or folder nowhere" in refusal("find", "nowhere", "--examples", "five.csv")
    assert "six.csv" in refusal("find", "audio", "--examples", "six.csv")
    assert not Path("collection").exists()

    Path("empty").mkdir()
    assert "empty" in refusal("find", "empty", "--examples", "five.csv")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.wav,25,25.3,,", "20 s"),
        ("a.wav,-3,-2.7,,", "-3"),
        ("a.wav,1,1.3,9000,12000", "8000 Hz"),
        ("a.wav,1,1,,", "length"),
        ("silent.wav,1,1.3,,", "silent"),
        ("broken.wav,1,1.3,,", "broken.wav"),
        ("nowhere.wav,1,1.3,,", "nowhere.wav"),
    ],
)
def test_a_bad_example_is_refused_with_its_row_and_the_cause(refusal, row, cause):
    record("silent.wav", [], noise=0)
    Path("audio/broken.wav").write_text("Not audio")
    Path("five.csv").write_text(f"file,start_s,end_s,low_hz,high_hz\na.wav,1,1.3,,\n{row}\n")

    message = refusal(*FIND)

    assert "five.csv, row 3" in message
    assert cause in message


def test_a_clip_that_is_silent_or_too_high_for_the_recordings_is_refused(refusal):
    save("../silent.wav", mix([], 1, noise=0))
    save("../bat.wav", mix([(0.01, sweep(70_000, 40_000, 0.02, 250_000))], 0.04, rate_hz=250_000), 250_000)

    assert "silent.wav: the example is silent" in refusal("find", "audio", "--examples", "silent.wav")
    assert "above 8000 Hz, the highest Nyquist" in refusal("find", "audio", "--examples", "bat.wav")


def test_an_example_on_background_noise_is_refused(truth):
    with pytest.raises(harken.InputError, match="row 1: the example is silent: it does not stand out"):
        find(truth.head(1).assign(start_s=0.3, end_s=0.6))


def test_one_example_on_background_noise_does_not_spoil_four_good_ones(truth):
    stray = truth.head(1).assign(start_s=0.3, end_s=0.6)

    assert errors(find([truth.head(4), stray]), truth, stray) == (0, 0)


def test_unreadable_files_are_listed_and_the_rest_is_searched(capsys):
    Path("audio/empty.wav").touch()
    Path("audio/text.mp3").write_text("Not audio")

    assert run(FIND) == 0

    out = capsys.readouterr().out
    assert "20 hits in 2 recordings" in out
    assert "2 problems:\n  empty.wav: The file is empty.\n  text.mp3: " in out


def test_raven_and_audacity_examples_give_the_same_hits_as_csv(truth):
    times_s = truth.head()[["start_s", "end_s"]].to_numpy()
    header = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\n"
    rows = [f"{n}\tSpectrogram 1\t1\t{start}\t{end}\t1900\t4100\tcall\n" for n, (start, end) in enumerate(times_s, 1)]
    Path("a.Table.1.selections.txt").write_text(header + "".join(rows))
    Path("a.txt").write_text("".join(f"{start}\t{end}\tcall\n\\\t1900\t4100\n" for start, end in times_s))

    expected = find(truth.head().assign(low_hz=1_900, high_hz=4_100))

    assert errors(expected, truth) == (0, 0)
    for name in ("a.Table.1.selections.txt", "a.txt"):
        pd.testing.assert_frame_equal(find(name), expected)


def test_stored_verdicts_teach_the_next_search(truth):
    alike = record("c.wav", spaced(sweep(2_000, 3_400)))
    before = find("five.csv", top=30)
    wrong = before.query("file == 'c.wav'").head(3)
    with open_collection(None) as collection:
        ids = {one.name: one.id for one in gather_recordings(collection, []).recordings}
        samples = {"start_sample": wrong["start_s"] * RATE_HZ, "stop_sample": wrong["end_s"] * RATE_HZ}
        places = wrong.assign(**{name: values.round().astype(int) for name, values in samples.items()})
        append_verdicts(collection, places.assign(recording_id=ids["c.wav"], verdict="absent"), author="me")

    assert errors(wrong, alike) == (7, 0)
    after = find("five.csv", top=30)
    assert errors(after.head(20), truth) == (0, 0)
    assert not overlaps(after, wrong).any()
    assert after.query("file == 'c.wav'")["score"].max() < before.query("file == 'c.wav'")["score"].iloc[3]


def test_a_sound_that_is_marked_twice_is_counted_once(truth):
    again = truth.head().assign(start_s=truth["start_s"].head() + 0.01, channel=0)

    assert errors(find(["five.csv", again]), truth) == (0, 0)


def test_examples_at_one_time_in_different_bands_both_count(truth):
    chord = record("c.wav", spaced(sweep() + sweep(500, 900))).head(1)

    hits = find([chord.assign(low_hz=400, high_hz=1_000), chord.assign(low_hz=1_900, high_hz=4_100)])

    assert sorted(hits.query("score == 1")["low_hz"]) == [400, 1_900]


def test_the_summary_and_the_report_do_not_show_the_examples_as_the_best_hits(capsys):
    assert run([*FIND, "--report", "hits.html"]) == 0

    out, page = capsys.readouterr().out, Path("hits.html").read_text("utf-8")
    assert "5 examples and 15 more" in out
    assert "and 5 more (--out" in out
    assert [rank for rank in range(1, 21) if f">#{rank}<" in page] == list(range(6, 21))


def test_with_no_audio_the_whole_collection_is_searched():
    first = find("five.csv")

    pd.testing.assert_frame_equal(harken.find(examples="five.csv", workers=1), first)


def test_top_cuts_or_extends_the_same_list():
    record("c.wav", spaced(sweep(2_500, 3_100)))

    hits, fewer, more = (find("five.csv", top=top) for top in (None, 8, 25))

    assert (len(hits), len(fewer), len(more)) == (20, 8, 25)
    assert list(fewer["event_id"]) == list(hits["event_id"][:8])
    assert list(hits["event_id"]) == list(more["event_id"][:20])


@pytest.mark.parametrize("out", ["hits.csv", "hits.tsv", "hits.xlsx", "hits.selections.txt", "hits.labels.txt"])
def test_each_format_holds_the_hits_and_serves_as_examples(truth, out):
    hits = find("five.csv", out=out)

    written = Path("hits.labels" if out == "hits.labels.txt" else out)
    assert sorted(read_events(written)["start_s"]) == pytest.approx(sorted(hits["start_s"]), abs=1e-4)
    assert errors(find(written), truth) == (0, 0)


@pytest.mark.parametrize(
    "options",
    [["--out", "five.csv"], ["--out", "audio/../five.csv"], ["--out", "audio/a.wav"], ["--report", "five.csv"]],
)
def test_output_never_replaces_an_input(refusal, options):
    before = Path(options[1]).read_bytes()

    assert Path(options[1]).name in refusal(*FIND, *options)
    assert Path(options[1]).read_bytes() == before


def test_json_has_the_hits_and_the_report_is_written(truth, capsys):
    assert run([*FIND, "--json", "--out", "hits.csv", "--report", "hits.html"]) == 0

    value = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert errors(pd.DataFrame(value["hits"]), truth) == (0, 0)
    assert (value["events"], value["recordings"], value["written"]) == (20, 2, ["hits.csv", "hits.html"])
    written = pd.read_csv("hits.csv")
    assert [hit["start_s"] for hit in value["hits"]] == pytest.approx(list(written["start_s"]), abs=1e-7)
    assert "data:audio/" in Path("hits.html").read_text("utf-8")


def test_an_unknown_label_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"'cal'.*'call'"):
        find("five.csv", label="cal")
