"""`mfcc80` against librosa, and what each built-in encoder costs."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.peers.mfcc import mfcc80, prepared_mfcc80
from benchmarks.tables import print_table
from benchmarks.timing import best_times_s
from harken.core.sounds import Sound
from harken.core.spans import to_sample
from harken.encoders.registry import load_encoder
from harken.encoders.windows import at_rate, padded

SETS = ("finches", "birds", "mice", "cats")
CALLS = 1000
MODELS = (
    ("openai/whisper-tiny", "", 6),
    ("openai/whisper-tiny", ",window=2", 30),
    ("facebook/wav2vec2-base-960h", "", 30),
)


def run(data: Path, work: Path) -> None:
    calls = {name: read_calls(data / name) for name in SETS}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):  # librosa warns of every short call.
        note = (
            f"Microseconds a call for up to {CALLS:,} annotated calls in memory, on one core: the best of interleaved "
            "repeats. Prepared: librosa with its filters and window made once. The difference is the largest in any "
            "value; values run to several hundred."
        )
        print_table("MFCC-80", note, [against_librosa(name, sounds) for name, (_, sounds) in calls.items()])
        note = "Microseconds a call on the same calls."
        print_table("The other encoders", note, [costs(name, sounds) for name, (_, sounds) in calls.items()])
        note = "Milliseconds a finch syllable on one core. Directly: transformers, one call at a time, every layer."
        print_table("Pretrained models", note, [against_transformers(*model, calls["finches"][1]) for model in MODELS])
        print_table("Which cat, by MFCC-80", "Accuracy with one session held out at a time.", which_cat(*calls["cats"]))


def read_calls(folder: Path) -> tuple[pd.DataFrame, list[Sound]]:
    events, sounds = pd.read_csv(folder / "events.csv").sort_values("file", kind="stable")[:CALLS], []
    for file, own in events.groupby("file"):
        samples, rate_hz = soundfile.read(folder / "audio" / file, dtype="float32", always_2d=True)
        for start_s, end_s in zip(own.start_s, own.end_s, strict=True):
            call = samples[to_sample(start_s, rate_hz=rate_hz) : to_sample(end_s, rate_hz=rate_hz), 0].copy()
            sounds.append(Sound(call, rate_hz, 0, len(call)))
    return events, sounds


def against_librosa(name: str, sounds: list[Sound]) -> dict[str, object]:
    rate_hz = sounds[0].rate_hz
    encoder, prepared = load_encoder("mfcc80", rate_hz=rate_hz), prepared_mfcc80(rate_hz)
    calls = {
        "Harken": lambda: encoder.encode(sounds)[:, 0],
        "librosa": lambda: [mfcc80(sound.own, rate_hz) for sound in sounds],
        "Prepared": lambda: [prepared(sound.own) for sound in sounds],
    }
    difference = np.abs(calls["Harken"]() - calls["librosa"]()).max()
    times_s = best_times_s(calls, repeats=3)
    return {
        "Calls": f"`{name}`, {rate_hz / 1000:g} kHz, mean {1000 * np.mean([s.duration_s for s in sounds]):,.0f} ms",
        **{key: f"{1e6 * time_s / len(sounds):,.1f}" for key, time_s in times_s.items()},
        **{f"{key} / Harken": f"{times_s[key] / times_s['Harken']:.1f}" for key in ("librosa", "Prepared")},
        "Difference": f"{difference:.4f}",
    }


def costs(name: str, sounds: list[Sound]) -> dict[str, object]:
    encoders = {kind: load_encoder(kind, rate_hz=sounds[0].rate_hz) for kind in ("bands", "mel", "descriptors")}
    times_s = best_times_s({kind: partial(encoder.encode, sounds) for kind, encoder in encoders.items()}, repeats=2)
    return {"Calls": f"`{name}`"} | {f"`{kind}`": f"{1e6 * s / len(sounds):,.0f}" for kind, s in times_s.items()}


def against_transformers(name: str, settings: str, count: int, sounds: list[Sound]) -> dict[str, object]:
    import torch
    import transformers

    encoder, sounds = load_encoder(f"transformers:{name}{settings}", rate_hz=sounds[0].rate_hz), sounds[:count]
    model, extractor = (
        transformers.AutoModel.from_pretrained(name),
        transformers.AutoFeatureExtractor.from_pretrained(name),
    )
    model = model.get_encoder() if model.config.is_encoder_decoder else model

    @torch.inference_mode()
    def directly() -> None:
        for samples in at_rate(sounds, 16_000):
            inputs = extractor(padded(samples, 2_800), sampling_rate=16_000, return_tensors="pt")
            model(**inputs, output_hidden_states=True)

    calls = {"Harken": partial(encoder.encode, sounds)} | ({} if settings else {"Directly": directly})
    times = {key: f"{1000 * time_s / count:,.0f}" for key, time_s in best_times_s(calls, repeats=2).items()}
    return {"Model": f"`{name}{settings}`", "Harken": times["Harken"], "Directly": times.get("Directly", "")}


def which_cat(events: pd.DataFrame, sounds: list[Sound]) -> list[dict[str, object]]:
    vectors = load_encoder("mfcc80", rate_hz=sounds[0].rate_hz).encode(sounds)[:, 0]

    def accuracy(*steps: object) -> str:
        named = cross_val_predict(
            make_pipeline(*steps), vectors, events.cat, groups=events.session, cv=LeaveOneGroupOut()
        )
        return f"{np.mean(named == events.cat):.3f}"

    models = {"Nearest by L1": KNeighborsClassifier(1, p=1), "SVM, C = 1": SVC(), "SVM, C = 10": SVC(C=10)}
    return [
        {"Classifier": name, "As they are": accuracy(model), "Standardised": accuracy(StandardScaler(), model)}
        for name, model in models.items()
    ]
