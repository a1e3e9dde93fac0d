"""`classify` on real callers and call types, beside the published recipe, and how well it knows a stranger."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import harken
from benchmarks.tables import print_table

VOWELS = ["iy", "ih", "ae", "aa", "ao", "eh", "ey", "ay", "ow", "er"]
N_STRANGER_ROUNDS = 3


def run(data: Path, work: Path) -> None:
    cats, phones, birds, finches = (
        pd.read_csv(data / name / "events.csv") for name in ("cats", "phones", "birds", "finches")
    )
    shuffled = cats.assign(cat=np.random.default_rng(0).permutation(cats["cat"]))
    birds = birds[birds["label"].map(birds.groupby("label")["file"].nunique()) >= 4].groupby(["label", "file"]).head(5)
    vowels = phones[phones["label"].isin(VOWELS)]
    tasks = {
        "Cat, by session": ("cats", cats, "cat", "session"),
        "The same, labels shuffled": ("cats", shuffled, "cat", "session"),
        "Context of a meow, by cat": ("cats", cats, "context", "cat"),
        "Context of a meow, by session": ("cats", cats, "context", "session"),
        "Speaker of a vowel, by sentence": ("phones", vowels, "speaker", "file"),
        "Bird sound, by recording": ("birds", birds, "label", "file"),
        "Finch syllable, by day": ("finches", finches, "label", "day"),
    }
    rows = [{"Task": title, **_scores(data, work, *task)} for title, task in tasks.items()]
    print_table("Classifying", "Accuracy on held-out groups. The last three columns are the default's own.", rows)
    titles = "Cat, by session", "Speaker of a vowel, by sentence", "Finch syllable, by day"
    note = (
        f"A model is trained without a third of the classes and a third of the groups, {N_STRANGER_ROUNDS} times over. "
        "The shares of the unseen classes' calls, and of the known classes' calls in unseen groups, called unknown."
    )
    print_table("Strangers", note, [{"Task": title, **_strangers(data, work, *tasks[title])} for title in titles])
    note = (
        "Seconds for the cats from ready MFCC-80 vectors, a session held out at a time, on all cores. scikit-learn "
        "chooses among four methods in each fold; Harken among six, and also runs the random split."
    )
    print_table("Classifying speed", note, [_speed(data, work, cats)])


def _scores(data: Path, work: Path, name: str, table: pd.DataFrame, target: str, group: str) -> dict[str, str]:
    common = {"events": table, "target": target, "group": group, "collection": work / f"classify-{name}"}
    default, l1, svm = (
        harken.classify(data / name / "audio", **common, **options).as_json()
        for options in ({}, {"encoder": "mfcc80", "method": "l1"}, {"encoder": "mfcc80", "method": "svm"})
    )
    bins = pd.DataFrame(default["calibration"])
    return {
        "Calls": f"{default['events']:,}",
        "Classes": str(default["classes"]),
        "Chance": f"{default['chance']:.3f}",
        "MFCC-80, L1": f"{l1['accuracy']:.3f}",
        "MFCC-80, SVM": f"{svm['accuracy']:.3f}",
        "Default": "{:.3f} ({:.2f} to {:.2f})".format(default["accuracy"], *default["accuracy_interval"]),
        "Random split": f"{default['random_split_accuracy']:.3f}",
        "Background": f"{default['background_accuracy']:.3f}",
        "Calibration error": f"{np.average((bins['confidence'] - bins['accuracy']).abs(), weights=bins['events']):.3f}",
    }


def _strangers(data: Path, work: Path, name: str, table: pd.DataFrame, target: str, group: str) -> dict[str, str]:
    rng, strangers, known = np.random.default_rng(0), [], []
    classes, groups = (pd.factorize(table[column])[0] for column in (target, group))
    class_turns, group_turns = (
        rng.permutation(codes.max() + 1)[codes] % N_STRANGER_ROUNDS for codes in (classes, groups)
    )
    for turn in range(N_STRANGER_ROUNDS):
        is_hidden = (class_turns == turn) | (group_turns == turn)
        partly = table.assign(**{target: table[target].mask(is_hidden)})
        options = {"target": target, "group": "file", "collection": work / f"classify-{name}"}
        result = harken.classify(
            data / name / "audio", events=partly, **options | ({"group": group} if name == "cats" else {})
        )
        is_unknown, is_met = (
            (result.table["predicted"] == "unknown").to_numpy(),
            table[target].isin(result.model.classes),
        )
        strangers += is_unknown[~is_met].tolist()
        known += is_unknown[is_hidden & is_met].tolist()
    return {"Strangers": f"{np.mean(strangers):.2f}", "Known": f"{np.mean(known):.2f}"}


def _speed(data: Path, work: Path, cats: pd.DataFrame) -> dict[str, str]:
    options = {"events": cats, "collection": work / "classify-cats"}
    vectors = harken.embed(data / "cats" / "audio", encoder="mfcc80", out=work / "cats.npy", **options).vectors
    start_s = time.perf_counter()
    own = harken.classify(
        data / "cats" / "audio", target="cat", group="session", encoder=f"vectors:{work / 'cats.npy'}", **options
    )
    own_s, start_s = time.perf_counter() - start_s, time.perf_counter()
    methods = [
        *(KNeighborsClassifier(1, metric=name) for name in ("manhattan", "cosine")),
        SVC(C=10),
        LogisticRegression(),
    ]
    search = GridSearchCV(
        Pipeline([("scale", StandardScaler()), ("method", SVC())]), {"method": methods}, cv=GroupKFold(4)
    )
    groups = cats["session"].to_numpy()
    peer = cross_val_predict(
        search, vectors, cats["cat"], groups=groups, cv=LeaveOneGroupOut(), params={"groups": groups}, n_jobs=-1
    )
    peer_s = time.perf_counter() - start_s
    return {
        "Harken": f"{own_s:.1f} s, accuracy {own.model.scores['accuracy']:.3f}",
        "scikit-learn": f"{peer_s:.1f} s, accuracy {(peer == cats['cat']).mean():.3f}",
        "Ratio": f"{peer_s / own_s:.1f}",
    }
