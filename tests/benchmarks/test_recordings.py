import numpy as np
import pandas as pd
import soundfile

from benchmarks.recordings import LONG_NAME, RATE_HZ, build_archive, in_long_file


def test_the_archives_events_lie_on_their_sounds(tmp_path):
    (tmp_path / "set" / "audio").mkdir(parents=True)
    events = pd.DataFrame({"file": ["a.wav", "b.wav"], "start_s": [1.0, 2.5], "end_s": [1.5, 3.0], "label": "tone"})
    for event, duration_s in zip(events.itertuples(), (7, 4.3), strict=True):
        time_s = np.arange(round(duration_s * 44_100)) / 44_100
        tone = 0.1 * np.sin(2 * np.pi * 3000 * time_s) * ((time_s >= event.start_s) & (time_s < event.end_s))
        soundfile.write(tmp_path / "set" / "audio" / event.file, tone, 44_100)
    events.to_csv(tmp_path / "set" / "events.csv", index=False)

    archive = build_archive(tmp_path / "set", tmp_path, hours=2 / 60)

    long, _ = soundfile.read(archive.folder / "long" / LONG_NAME)
    minutes = [soundfile.read(archive.folder / "minutes" / name)[0] for name in archive.names]
    assert np.array_equal(long, np.concatenate(minutes))
    marked = np.zeros(len(long), bool)
    for event in in_long_file(pd.read_csv(archive.truth)).itertuples():
        marked[round(event.start_s * RATE_HZ) : round(event.end_s * RATE_HZ)] = True
    loud = np.abs(long).reshape(-1, 48).max(axis=1) > 0.05
    assert np.mean(loud != marked[::48]) < 0.005 < loud.mean() / 10
