import base64
import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image
from report.pages import Page

from harken.audio.header import read_header
from harken.core.errors import Problem
from harken.core.recordings import Header, Recording
from harken.report.cards import Event, make_card
from harken.report.search import write_search_report

COLUMNS = ["file", "start_s", "end_s", "label", "low_hz", "high_hz", "channel", "score"]


def tone_recording(folder, *, rate_hz, tone_hz, start_s, end_s, duration_s):
    """Faint noise, with a tone on the second channel only."""
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    samples = np.random.default_rng(0).normal(0, 0.001, (len(time_s), 2))
    samples[:, 1] += 0.3 * np.sin(2 * np.pi * tone_hz * time_s) * ((start_s <= time_s) & (time_s < end_s))
    soundfile.write(path := folder / "tone.wav", samples, rate_hz)
    return Recording(1, path.name, path, "", read_header(path))


def content(url):
    return io.BytesIO(base64.b64decode(url.partition(",")[2]))


@pytest.fixture
def recording(tmp_path):
    return tone_recording(tmp_path, rate_hz=8000, tone_hz=1000, start_s=0.2, end_s=0.25, duration_s=0.5)


def events(count, *, file="tone.wav", label="call", scores=(0.999, 0.5)):
    return pd.DataFrame(
        dict(zip(COLUMNS, [file, 0.2, 0.25, label, 800, 1200, 1, np.linspace(*scores, count)], strict=True))
    )


def report(folder, recording, hits, **given):
    examples = events(1, file=recording.name).assign(low_hz=np.nan, high_hz=np.nan, channel=pd.NA, negative=False)
    usual = {"examples": examples, "recordings": {recording.name: recording}, "searched": [recording]}
    write_search_report(folder / "report.html", hits=hits, **usual | {"problems": [], "settings": {}} | given)
    return Page(folder / "report.html")


@pytest.mark.parametrize(
    ("rate_hz", "tone_hz", "length_s", "speed"),
    [(384_000, 45_000, 0.02, 0.1), (44_100, 3000, 0.2, 1), (96_000, 18_000, 0.1, 0.2), (500, 25, 15, 10)],
)
def test_a_tone_is_drawn_in_its_box_and_heard_at_an_audible_pitch(tmp_path, rate_hz, tone_hz, length_s, speed):
    start_s, end_s = 3 * length_s, 4 * length_s
    tone = tone_recording(
        tmp_path, rate_hz=rate_hz, tone_hz=tone_hz, start_s=start_s, end_s=end_s, duration_s=2 * end_s
    )
    event = Event(tone, 1, start_s, end_s, (0.7 * tone_hz, 1.1 * tone_hz), "call")
    clip = make_card(event, usual=None, longest_sound_s=8).clip

    picture = np.asarray(Image.open(content(clip.picture_url)).convert("L"))[::-1]
    rows, columns = np.nonzero(picture > 220)
    left, right, bottom, top = clip.box
    assert np.percentile(columns, [1, 99]) * 100 / picture.shape[1] == pytest.approx([left, right], abs=3)
    assert rows.mean() * 100 / len(picture) == pytest.approx(bottom + 0.75 * (top - bottom), abs=2)

    drawn = np.polyfit([float(tick.text) for tick in clip.y.ticks], [tick.at for tick in clip.y.ticks], 1)
    assert np.polyval(drawn, 1.1 * tone_hz / {"Hz": 1, "kHz": 1000}[clip.y.unit]) == pytest.approx(top, abs=0.1)

    sound, sound_rate_hz = soundfile.read(content(clip.sound_url))
    assert clip.speed == speed
    assert np.abs(np.fft.rfft(sound)).argmax() * sound_rate_hz / len(sound) == pytest.approx(tone_hz * speed, rel=0.01)


@pytest.mark.parametrize(
    ("start_s", "end_s", "band"),
    [
        (0, 0.5, None),
        (0, 1 / 8000, (0, 4000)),
        (0.49, 0.6, (3900, 9000)),
        (0.3, 0.3, (1000, 1000)),
        (0, 0.1, (5e3, 6e3)),
    ],
)
def test_events_at_the_edges_of_a_silent_recording_get_a_card(tmp_path, start_s, end_s, band):
    soundfile.write(path := tmp_path / "silence.wav", np.zeros(4000), 8000)
    event = Event(Recording(1, path.name, path, "", read_header(path)), 0, start_s, end_s, band, "call")
    clip = make_card(event, usual=None, longest_sound_s=8).clip

    assert np.asarray(Image.open(content(clip.picture_url)).convert("L")).max() < 30
    assert not soundfile.read(content(clip.sound_url))[0].any()


def test_a_huge_search_gives_a_small_page_that_reaches_the_cut(tmp_path, recording):
    others = [replace(recording, name=f"{number}.wav", header=Header(8000, 480_000, 1)) for number in range(99_999)]
    problems = [Problem(f"bad{number}.wav", "The file is empty.") for number in range(5000)]
    weaker = events(50, scores=(0.499, 0.2))
    page = report(tmp_path, recording, events(200_000), searched=[recording, *others], problems=problems, weaker=weaker)

    assert (tmp_path / "report.html").stat().st_size < 2e6
    assert page.count("button") == 1 + 10 + 15 + 10
    for words in ("200,000 hits", "1,667 h", "1 of 100,000", "#1 0.99", "#200,000 0.50", "wav 0.49", "5,000 files"):
        assert words in page.text


def test_the_timeline_of_a_long_recording_says_when(tmp_path, recording):
    night = replace(recording, path=tmp_path / "gone.wav", header=Header(8000, 15 * 3600 * 8000, 2))
    page = report(tmp_path, night, events(3).assign(start_s=[60, 36_100, 36_200], end_s=[61, 36_101, 36_201]))

    assert "1 hit from tone.wav 0:00 to tone.wav 10:00" in page.hints()
    assert "2 hits from tone.wav 10:00:00 to tone.wav 10:10:00" in page.hints()
    assert page.text.count("The file cannot be read") == 4


def test_no_hits_still_shows_the_examples_and_the_best_candidates(tmp_path, recording):
    page = report(tmp_path, recording, pd.DataFrame(columns=COLUMNS), weaker=events(2, scores=(0.3, 0.1)))

    assert "No hits of call" in page.text
    assert page.count("button") == 3


def test_each_label_is_counted_and_negative_examples_stand_apart(tmp_path, recording):
    hits = pd.concat([events(2, label="owl"), events(3, label="frog")]).sort_values("score", ascending=False)
    examples = events(3).assign(label=["owl", "wolf", "wind"], negative=[False, False, True])
    page = report(tmp_path, recording, hits, examples=examples)

    assert re.search(r"5 hits for 3 labels.*frog 3 1 150 ms 0 owl 2 1 100 ms 1 wolf 0 0 . 1", page.text)
    assert re.search("Negative examples.*wind", page.text)


def test_users_text_stays_text_and_nothing_is_fetched(tmp_path, recording):
    text = '"><i id=loose>Mäusebussard 观鸟 & {{ 7 * 7 }}'
    named = replace(recording, name=text)
    given = {"problems": [Problem(text + "\udcff", text)], "settings": {text: text}, "note": text}
    page = report(tmp_path, named, events(2, file=text, label=text), searched=[recording, named], **given)
    links = [attributes[key] for _, attributes in page.tags for key in ("src", "href") if key in attributes]

    assert page.text.count(text) > 8
    assert not any(attributes.get("id") == "loose" for _, attributes in page.tags)
    assert links
    assert all(link.startswith(("data:", "#")) for link in links)
