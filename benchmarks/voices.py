"""What `barks` says of who is calling, with cats standing in for a household's dogs."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from harken.calls.voices import Bouts, group_voices, name_dogs
from harken.core.arrays import Floats
from harken.core.sounds import Sound
from harken.encoders.registry import load_encoder
from harken.workflows.household import ENCODER, LEAST_RATE_HZ

_HOUSEHOLDS, _MEOWS_PER_BOUT, _FEWEST_SESSIONS, _NAMED_SHARE = 20, 3, 4, 0.7


def run(data: Path, work: Path) -> None:
    meows = pd.read_csv(data / "cats" / "events.csv").sort_values("session", kind="stable", ignore_index=True)
    meows["bout"] = meows.groupby(["session", meows.groupby("session").cumcount() // _MEOWS_PER_BOUT]).ngroup()
    clips = (soundfile.read(data / "cats" / "audio" / name, dtype="float32") for name in meows["file"])
    sounds = [Sound(samples, rate_hz, 0, len(samples)) for samples, rate_hz in clips]
    vectors, rng = load_encoder(ENCODER, rate_hz=LEAST_RATE_HZ).encode(sounds)[:, 0], np.random.default_rng(1)
    print(
        "| Named animals | Bouts in a voice that are its commonest animal's | Own bouts named | Right, of those |",
        end="",
    )
    print(" Stranger's bouts named |\n|--:|--:|--:|--:|--:|")
    for n_named in (1, 2, 3):
        bouts = pd.concat([_household(meows, vectors, n_named, rng) for _ in range(_HOUSEHOLDS)])
        own, strangers = bouts[bouts["is_new"] & ~bouts["is_stranger"]], bouts[bouts["is_stranger"]]
        shares = bouts["is_typical"], own["is_told"], own["is_right"][own["is_told"]], strangers["is_told"]
        print(f"| {n_named} | " + " | ".join(f"{share.mean():.0%}" for share in shares) + " |")


def _household(meows: pd.DataFrame, vectors: Floats, n_named: int, rng: np.random.Generator) -> pd.DataFrame:
    """A row for each bout of some animals, most of whose sessions are named, and of one that nobody named."""
    sessions = meows.groupby("cat")["session"].unique()
    cats = rng.choice(sessions.index[sessions.map(len) >= _FEWEST_SESSIONS], n_named + 1, replace=False)
    named = [
        one for cat in cats[:-1] for one in rng.permutation(sessions[cat])[: round(_NAMED_SHARE * len(sessions[cat]))]
    ]
    own = meows[meows["cat"].isin(cats)]
    firsts, owners = own.drop_duplicates("bout"), pd.factorize(own["bout"])[0].astype(np.int64)
    bouts = Bouts(vectors[own.index], owners, pd.factorize(firsts["session"])[0].astype(np.int64))
    truth, is_named = pd.Index(cats).get_indexer(pd.Index(firsts["cat"])), firsts["session"].isin(named).to_numpy()
    voices = group_voices(bouts, seed=0)
    naming = name_dogs(bouts, np.where(is_named, truth, -1), seed=0)
    found = {"is_new": ~is_named, "is_stranger": truth == n_named, "is_told": naming.doubts == ""}
    commonest = pd.crosstab(voices, truth).to_numpy().argmax(axis=1)
    return pd.DataFrame(found | {"is_right": naming.classes == truth, "is_typical": commonest[voices] == truth})
