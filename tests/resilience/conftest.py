import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from sqlite3 import connect

import numpy as np
import pandas as pd
import pytest
import soundfile
from resilience.small import SETTINGS
from workflows.scenes import record, spaced, sweep

from harken.cli.main import run
from harken.store.collection import DATABASE_NAME, Collection
from harken.store.labels import append_verdicts, current_verdicts

N_CLIPS, N_RECORDINGS = 480, 30


class Job:
    """A command on the folder `collection`, which starts as a copy of one that holds a person's verdicts."""

    def __init__(self, archive, verb):
        self.archive, self.verb = archive, verb
        self.arguments = {
            "add": ["add", f"{archive}/clips", "--events", f"{archive}/labels.csv"],
            "find": ["find", f"{archive}/audio", "--examples", f"{archive}/examples.csv", "--out", "hits.csv"],
        }[verb] + ["--workers", "2"]

    def reset(self, *, is_new=False):
        shutil.rmtree("collection", ignore_errors=True)
        Path("hits.csv").unlink(missing_ok=True)
        if not is_new:
            shutil.copytree(self.archive / "collection", "collection")

    def finish(self, *options):
        assert run([*self.arguments, *options]) == 0
        return self.outcome()

    def outcome(self):
        """All that a user can get out of the collection."""
        assert run(["status", "--out", "recordings.csv"]) == run(["export", "--out", "events.csv"]) == 0
        assert self.ask("PRAGMA integrity_check") == "ok"
        tables = [path.read_text() for path in map(Path, ("recordings.csv", "events.csv", "hits.csv")) if path.exists()]
        return tables, self.verdicts(), self.ask("SELECT count(*) FROM locations WHERE problem IS NOT NULL")

    def verdicts(self):
        with Collection(Path("collection")) as collection:
            return current_verdicts(collection, ["call"])[["event_id", "verdict"]].to_numpy().tolist()

    def ask(self, query):
        with closing(connect(Path("collection", DATABASE_NAME))) as db:
            return db.execute(query).fetchone()[0]


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("archive"))
        _write_clips()
        truths = [record(f"{number}.wav", spaced(sweep(), 5), 10) for number in range(N_RECORDINGS)]
        truths[0].head(3).to_csv("examples.csv", index=False)
        assert run(["add", "audio/0.wav", "--collection", "collection"]) == 0
        starts = (truths[0]["start_s"][3:] * 16_000).round().astype(int)
        places = pd.DataFrame({"recording_id": 1, "start_sample": starts, "stop_sample": starts + 4_800})
        verdicts = places.assign(channel=0, low_hz=np.nan, high_hz=np.nan, label="call", verdict=["present", "unsure"])
        with Collection(Path("collection")) as collection:
            append_verdicts(collection, verdicts, author="tester")
    return folder


def _write_clips():
    rng, names = np.random.default_rng(0), [f"{number}.wav" for number in range(N_CLIPS)]
    Path("clips").mkdir()
    for name in names:
        soundfile.write(Path("clips", name), rng.uniform(-0.1, 0.1, 800), 8_000)
    shutil.copy("clips/7.wav", "clips/7 copy.wav")
    Path("clips/broken.wav").write_bytes(b"RIFF")
    starts_s = rng.uniform(0, 0.05, 8 * N_CLIPS)
    labels = pd.DataFrame({"file": names * 8, "start_s": starts_s, "end_s": starts_s + 0.04, "label": "tick"})
    labels.to_csv("labels.csv", index=False)


@pytest.fixture
def jobs(archive, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARKEN_COLLECTION", "collection")
    for setting in SETTINGS:
        monkeypatch.setattr(*setting)
    return {verb: Job(archive, verb) for verb in ("add", "find")}


@pytest.fixture(params=["add", "find"])
def job(jobs, request):
    return jobs[request.param]


@pytest.fixture
def clean(job):
    """The outcome of a run that nothing disturbed."""
    job.reset()
    tables, verdicts, _ = outcome = job.finish()
    assert len(verdicts) == 2
    assert tables[1].count("\n") - 1 == (8 * N_CLIPS if job.verb == "add" else 5 * N_RECORDINGS)
    job.reset()
    return outcome


@pytest.fixture
def with_tmpfs():
    """Gives the start of a command line that sees an empty disk of some size in place of a folder."""

    def prefix(folder, n_bytes):
        script = f'mount -t tmpfs -o size={n_bytes} tmpfs "$0" && exec "$@"'
        return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(folder)]

    if not shutil.which("unshare") or subprocess.run([*prefix(Path.cwd(), 4_096), "true"], check=False).returncode:
        pytest.skip("this system does not let a process mount a disk of its own")
    return prefix
