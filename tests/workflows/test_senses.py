import re
import shutil
import subprocess
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from PIL import Image
from workflows.videos import write_video

from harken.audio.pictures import read_pictures
from harken.core.errors import InputError
from harken.workflows import senses
from harken.workflows.hearing import PLACE
from harken.workflows.workspace import open_workspace

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
hub = pytest.importorskip("huggingface_hub")

SPEECH, TEXT, PICTURE = "openai/whisper-tiny", "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"


@pytest.fixture(autouse=True)
def models(scratch, monkeypatch):
    for sense, name in {"SPEECH": SPEECH, "TEXT": TEXT, "PICTURE": PICTURE}.items():
        monkeypatch.setenv(f"HARKEN_{sense}_MODEL", name)
    soundfile.write("quiet.wav", np.zeros(48_000), 16_000)


@pytest.fixture(scope="module")
def clips(data):
    """One reader's, by label, at 16 kHz."""
    events = pd.read_csv(data / "readings" / "events.csv").query("file == 'reader-1688.mp3'")
    samples, rate_hz = soundfile.read(data / "readings" / "audio" / "reader-1688.mp3", dtype="float32")
    samples = soxr.resample(samples, rate_hz, 16_000)
    return {
        label: [samples[int(one.start_s * 16_000) : int(one.end_s * 16_000)] for one in own.itertuples()]
        for label, own in events.groupby("label")
    }


def opened():
    return open_workspace(".", purpose="listen", workers=1)


def places(workspace, name, edges, channel=0):
    number = next(number for number, (own, _) in workspace.gathered.held.items() if own.endswith(name))
    return np.array([(number, channel, start, stop, 0, 0) for start, stop in pairwise(edges)], PLACE)


def words(text):
    return re.findall(r"[\w']+", text.lower())


def forbid_models(monkeypatch):
    monkeypatch.setattr("harken.encoders.pretrained.opened", lambda *_: pytest.fail("A model was run."))


def test_transcripts_are_those_of_transformers_and_are_cached(clips, monkeypatch):
    parts = [clips["speech"][0], clips["dog"][2], np.zeros(16_000), clips["speech"][1], clips["applause"][0]]
    samples = np.concatenate(parts)
    soundfile.write("a.wav", np.column_stack([0 * samples, samples]), 16_000, "FLOAT")
    model = transformers.WhisperForConditionalGeneration.from_pretrained(SPEECH)
    processor = transformers.AutoProcessor.from_pretrained(SPEECH)
    tokens = model.generate(**processor([parts[0], parts[3]], sampling_rate=16_000, return_tensors="pt"), language="en")
    first, second = (text.strip() for text in processor.batch_decode(tokens, skip_special_tokens=True))

    with opened() as workspace:
        bouts = places(workspace, "a.wav", np.cumsum([0, *map(len, parts)]), channel=1)
        assert senses.transcribe(workspace, bouts) == [first, "", "", second, ""]
        forbid_models(monkeypatch)
        assert senses.transcribe(workspace, bouts[::-1]) == ["", second, "", "", first]
    assert first == "You don't mean that you thought me so silly."


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
def test_the_default_writes_another_language_down_and_does_not_translate(monkeypatch):
    monkeypatch.delenv("HARKEN_SPEECH_MODEL")  # The tiny model makes little of a synthetic voice.
    said = "Buongiorno, oggi andiamo a fare una passeggiata nel parco."
    subprocess.run(["espeak-ng", "-v", "it", "-s", "140", "-w", "a.wav", said], check=True)
    with opened() as workspace:
        (text,) = senses.transcribe(workspace, places(workspace, "a.wav", [0, soundfile.info("a.wav").frames]))

    assert SequenceMatcher(None, text, said).ratio() > 0.7


def test_a_long_bout_is_cut_in_a_pause_and_heard_to_its_end(clips):
    hiss = np.random.default_rng(0).normal(0, 1e-3, 16_000 * 24)
    samples = np.concatenate([clips["speech"][0], hiss, clips["speech"][1]])  # The second crosses 30 s.
    soundfile.write("a.flac", soxr.resample(samples, 16_000, 48_000), 48_000)
    with opened() as workspace:
        (text,) = senses.transcribe(workspace, places(workspace, "a.flac", [0, 3 * len(samples)]))

    said = "you don't mean that you thought me so silly his statement of having been a shop boy was the thing I liked"
    assert SequenceMatcher(None, words(text), words(said + " best of all")).ratio() > 0.85


def test_text_vectors_are_the_mean_of_the_tokens_and_are_cached(monkeypatch):
    texts = ["the doorbell rings", "somebody knocks at the door", "time for dinner, Jørn"]
    model, tokenizer = transformers.AutoModel.from_pretrained(TEXT), transformers.AutoTokenizer.from_pretrained(TEXT)
    with torch.no_grad():
        means = np.array([model(**tokenizer(text, return_tensors="pt"))[0][0].mean(0).numpy() for text in texts])
    long = ["good dog " * 300 + end * 100 for end in ("dinner ", "doorbell ")]

    with opened() as workspace:
        vectors = senses.text_vectors(workspace, [*texts, *long, ""])
        forbid_models(monkeypatch)
        assert np.array_equal(senses.text_vectors(workspace, texts), vectors[:3])
    assert vectors[:3] == pytest.approx(means / np.linalg.norm(means, axis=1, keepdims=True), abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    assert vectors[0] @ vectors[4] > vectors[0] @ vectors[3]
    assert np.isnan(vectors[5]).all()


def test_frame_vectors_are_dinov2s_of_the_bouts_own_pictures(scratch, monkeypatch):
    from sklearn.datasets import load_sample_images

    photos = [np.asarray(Image.fromarray(one).resize((224, 224))) for one in load_sample_images().images]
    path = write_video(scratch / "a.mov", np.zeros(32_000), rate_hz=8000, pictures=photos)
    pixels = (np.stack(read_pictures(path, [1, 3], longest=224)) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        model = transformers.AutoModel.from_pretrained(PICTURE)
        expected = torch.nn.functional.normalize(model(torch.tensor(pixels).float().permute(0, 3, 1, 2)).pooler_output)

    with opened() as workspace:
        bouts = np.concatenate(
            [places(workspace, "a.mov", [0, 16_000, 32_000]), places(workspace, "quiet.wav", [0, 9])]
        )
        vectors = senses.frame_vectors(workspace, bouts)
        forbid_models(monkeypatch)
        assert np.array_equal(senses.frame_vectors(workspace, bouts), vectors, equal_nan=True)
    assert (vectors[:2] * expected.numpy()).sum(axis=1) == pytest.approx(1, abs=0.01)
    assert vectors[0] @ vectors[1] < 0.5
    assert np.isnan(vectors[2]).all()
    assert not workspace.problems


def test_a_file_that_has_gone_is_reported_and_tried_again(scratch):
    with opened() as workspace:
        bouts = places(workspace, "quiet.wav", [0, 100])
        (scratch / "quiet.wav").unlink()
        for _ in range(2):
            workspace.problems.clear()
            assert senses.transcribe(workspace, bouts) == [""]
            assert [problem.file for problem in workspace.problems] == ["quiet.wav"]


def test_a_folder_serves_and_a_wrong_or_damaged_one_is_refused(scratch, monkeypatch):
    with opened() as workspace:
        expected = senses.text_vectors(workspace, ["sit"])
        shutil.copytree(hub.try_to_load_from_cache(TEXT, "config.json").removesuffix("config.json"), "own")
        monkeypatch.setenv("HARKEN_TEXT_MODEL", "own")
        assert np.array_equal(senses.text_vectors(workspace, ["sit"]), expected)

        (scratch / "own" / "model.safetensors").write_bytes(b"cut short")
        with pytest.raises(InputError, match="cannot be used"):
            senses.text_vectors(workspace, ["sit"])
    monkeypatch.setenv("HARKEN_SPEECH_MODEL", "own")
    with pytest.raises(InputError, match="not a Whisper model"):
        senses.check_senses(transcribe=True)
