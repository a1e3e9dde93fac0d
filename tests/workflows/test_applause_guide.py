"""The commands of docs/applause.md, on generated readings in which one poet gets longer applause."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from workflows.cards import table, write

from harken.cli.main import run

GUIDE = Path(__file__).parents[2] / "docs" / "applause.md"
RATE_HZ = 11_025
APPLAUSE_S = {"Lark": (9, 12), "Wren": (4, 6), "Finch": (4, 6)}


def speech(time_s, rng):
    phase = 2 * np.pi * np.cumsum(rng.uniform(100, 200) * (1 + 0.1 * np.sin(3 * time_s))) / RATE_HZ
    return 0.1 * sum(np.sin(n * phase) / n**1.5 for n in range(1, 16)) * np.sin(11 * time_s) ** 2


def applause(time_s, rng):
    claps = np.convolve(rng.random(len(time_s)) < 150 / RATE_HZ, np.exp(-np.arange(200) / 40), "same")
    return rng.uniform(0.07, 0.12) * claps * rng.normal(size=len(time_s))


def silence(time_s, _):
    return 0 * time_s


def reading(file, applause_s, rng):
    """Two poems, each with its applause. Returns what lies where."""
    plan = [(sound, rng.uniform(*range_s)) for sound, range_s in [(speech, (8, 12)), (applause, applause_s)] * 2]
    plan.insert(0, (silence, 4))
    samples = np.concatenate([sound(np.arange(0, length_s, 1 / RATE_HZ), rng) for sound, length_s in plan])
    soundfile.write(f"readings/{file}", samples + rng.normal(0, 0.002, len(samples)), RATE_HZ)
    ends_s = np.cumsum([length_s for _, length_s in plan])
    return [(file, end - length, end, sound.__name__) for (sound, length), end in zip(plan, ends_s, strict=True)]


@pytest.fixture
def truth(scratch):
    rng, poets = np.random.default_rng(0), {f"{poet}-{at}.wav": poet for poet in APPLAUSE_S for at in range(6)}
    Path("readings").mkdir()
    rows = {file: reading(file, APPLAUSE_S[poet], rng) for file, poet in poets.items()}
    write("catalogue.csv", "file,poet", *map(",".join, poets.items()))
    tags = [row for file in list(poets)[::3] for row in rows[file][:3]]
    table("tags.csv", *(f"{file},{start + 0.5},{start + 3.5},{label}" for file, start, _, label in tags))
    return pd.DataFrame([row for own in rows.values() for row in own], columns=["file", "start_s", "end_s", "label"])


def are_applause(hits, truth):
    claps, middles_s = truth[truth["label"] == "applause"], hits[["start_s", "end_s"]].astype(float).mean(axis=1)
    return [
        ((claps["file"] == file) & (claps["start_s"] < at_s) & (at_s < claps["end_s"])).any()
        for file, at_s in zip(hits["file"], middles_s, strict=True)
    ]


def listen(page, truth):
    """Save what the page would, with the truth for a listener."""
    saved = json.loads(re.search(r"const table = (.*);", page.read_text("utf-8"))[1])
    hits = pd.DataFrame(saved["rows"], columns=saved["header"][:-1])
    hits.assign(verdict=np.where(are_applause(hits, truth), "present", "absent")).to_csv(saved["name"], index=False)


def follow_guide(truth):
    for command in re.findall(r"^    harken (.+)$", GUIDE.read_text("utf-8"), re.MULTILINE):
        words = shlex.split(command)
        quickly = ["--workers", "1", *["--trials", "10"] * (words[0] == "tune")]
        assert run([*words, *quickly]) == 0, command
        if words[0] == "review" and "--report" in words:
            listen(Path(words[-1]), truth)


def test_the_guide_finds_the_poet_who_gets_more_applause(truth, capsys):
    follow_guide(truth)

    pairs, index = pd.read_csv("pairs.csv"), pd.read_csv("index.csv")
    found = pairs[pairs["significant"]]
    assert sorted(zip(found["group"], found["other"], strict=True)) == [("Lark", "Finch")] * 2 + [("Lark", "Wren")] * 2
    passages = index[index["kind"] == "passage"]
    planted_s = (truth["end_s"] - truth["start_s"])[truth["label"] == "applause"].sum()
    assert passages["duration_s"].sum() == pytest.approx(planted_s, rel=0.25)
    assert np.mean(are_applause(passages, truth)) > 0.9
    assert len(list(Path("parts").rglob("*.wav"))) == len(index.drop_duplicates(["file", "part"]))
    printed = capsys.readouterr().out
    assert "for a precision of 0.9, keep score>=" in printed
    assert "Lark tends to have more than Wren" in printed
