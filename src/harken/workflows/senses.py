"""What is said near a bout and what the video shows, from models on this machine or an endpoint that the user names.

PyTorch is imported only for what the cache lacks. What fails is added to the workspace's problems and never cached.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from harken.core.arrays import Floats
from harken.core.errors import InputError, Problem, UnreadableAudioError
from harken.core.recordings import Recording
from harken.core.sounds import Sound
from harken.encoders.endpoint import Endpoint
from harken.encoders.folders import Kind, Model, model_of
from harken.store.cache import cache_key
from harken.workflows.asking import asked_choices, asked_vectors
from harken.workflows.hearing import Places, read_sounds
from harken.workflows.moments import Batch, batches_of, keys_of, pictures_at
from harken.workflows.workspace import Workspace

_TOKENIZER = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
_WHISPER = ("config.json", "preprocessor_config.json", "generation_config.json", "tokenizer.json")
_TEXT = ("config.json", "tokenizer.json")
_MODELS = {
    "speech": ("openai/whisper-base", Kind("a Whisper model", _WHISPER, _TOKENIZER)),
    "text": (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        Kind("a sentence model", _TEXT, (*_TOKENIZER, "1_Pooling/config.json")),
    ),
    "picture": ("facebook/dinov2-small", Kind("a model for pictures", ("config.json", "preprocessor_config.json"))),
}
_OPENAI_MODELS = "text-embedding-3-small", "gpt-4o-mini"
_BATCH_BOUTS, _BATCH_TEXTS = 4, 32
_WINDOW_S, _EARLIEST_CUT_S, _PAUSE_S = 30, 20, 0.2


def endpoint_of(address: str | None, text_model: str | None = None, vision_model: str | None = None) -> Endpoint | None:
    """It is used for what a model is named for, and with no name for both. Only `address` turns it on."""
    if address is None:
        if text_model or vision_model:
            raise InputError("A model of an endpoint is named, but no endpoint. Give its address with --endpoint.")
        return None
    text_model = text_model or os.environ.get("HARKEN_ENDPOINT_TEXT_MODEL")
    vision_model = vision_model or os.environ.get("HARKEN_ENDPOINT_VISION_MODEL")
    return Endpoint(address, *((text_model, vision_model) if text_model or vision_model else _OPENAI_MODELS))


def check_senses(*, transcribe: bool = False, video: bool = False, endpoint: Endpoint | None = None) -> None:
    """Fetch the models that will be needed, and refuse a missing extra or a wrong name, before any work."""
    wanted = {"speech": transcribe, "text": transcribe and not (endpoint and endpoint.text_model), "picture": video}
    for sense in filter(wanted.get, wanted):
        _model(sense)


def transcribe(workspace: Workspace, places: Places) -> list[str]:
    """What is said in each place, or "" where nothing is understood."""
    texts = _by_place(workspace, places, "speech", _transcripts, "Transcribing")
    return [text.decode() for text in texts]


def frame_vectors(workspace: Workspace, places: Places) -> Floats:
    """A unit vector for each place, or a row of NaN where there is no picture."""
    return _table(_by_place(workspace, places, "picture", _views, "Looking at the videos"))


def text_vectors(workspace: Workspace, texts: Sequence[str], *, endpoint: Endpoint | None = None) -> Floats:
    """A unit vector for each text, or a row of NaN for an empty one and one that the endpoint did not answer."""
    distinct = sorted({text for text in texts if text.strip()}, key=lambda text: (len(text), text))
    if endpoint and endpoint.text_model:
        vectors = asked_vectors(workspace, distinct, endpoint)
    else:
        vectors = _read(workspace, distinct) if distinct else {}
    return _table([vectors.get(text, b"") for text in texts])


def suggest(workspace: Workspace, places: Places, choices: Sequence[str], *, endpoint: Endpoint | None) -> list[str]:
    """For each place, the one of `choices` that the endpoint's vision model sees, or ""."""
    if not (endpoint and endpoint.vision_model and choices):
        return [""] * len(places)
    return asked_choices(workspace, places, list(choices), endpoint)


def _model(sense: str) -> Model:
    default, kind = _MODELS[sense]
    return model_of(os.environ.get(f"HARKEN_{sense.upper()}_MODEL") or default, kind)


def _table(vectors: Sequence[bytes]) -> Floats:
    """Where all are missing, it has one column."""
    table = np.full((len(vectors), max(map(len, vectors), default=0) // 4 or 1), np.nan, np.float32)
    for row, vector in zip(table, vectors, strict=True):
        if vector:
            row[:] = np.frombuffer(vector, np.float32)
    return table


def _by_place(
    workspace: Workspace, places: Places, sense: str, work: Callable[[Model, Batch], list[bytes]], title: str
) -> list[bytes]:
    if not len(places):
        return []
    model, cache = _model(sense), workspace.collection.cache
    keys = keys_of(workspace, places, sense, 1, model.version)
    held = [cache.get(key) for key in keys]
    results = [bytes(one or b"") for one in held]
    batches = batches_of(workspace, places, [row for row, one in enumerate(held) if one is None], _BATCH_BOUTS)
    parts = workspace.pool.run(
        partial(_tried, work, model), batches, title=title, reads=lambda batch: [batch.recording.path]
    )
    for batch, part in zip(batches, parts, strict=True):
        if not isinstance(part, Problem):
            for row, result in zip(batch.rows, part, strict=True):
                results[row] = result
                cache.put(keys[row], result)
        elif part not in workspace.problems:
            workspace.problems.append(part)
    return results


def _tried(work: Callable[[Model, Batch], list[bytes]], model: Model, batch: Batch) -> list[bytes] | Problem:
    try:
        return work(model, batch)
    except UnreadableAudioError as error:
        return Problem(batch.recording.name, str(error))


def _transcripts(model: Model, batch: Batch) -> list[bytes]:
    from harken.encoders.pretrained import opened
    from harken.encoders.speech import Transcriber

    rows = range(len(batch.rows))
    waiting = ((row, piece) for row in rows for piece in _pieces(batch.recording, batch.places[row : row + 1]))
    said: list[list[str]] = [[] for _ in rows]
    while some := list(islice(waiting, _BATCH_BOUTS)):
        for (row, _), text in zip(some, opened(Transcriber, model)([piece for _, piece in some]), strict=True):
            said[row].append(text)
    return [" ".join(filter(None, texts)).encode() for texts in said]


def _pieces(recording: Recording, place: Places) -> Iterator[Sound]:
    """Of at most Whisper's window, read one at a time, and cut in pauses so that no word is split."""
    place, rate_hz = place.copy(), recording.header.rate_hz
    start, stop = int(place["start_sample"][0]), min(int(place["stop_sample"][0]), recording.header.n_samples)
    while start < stop:
        place["start_sample"], place["stop_sample"] = start, min(start + _WINDOW_S * rate_hz, stop)
        samples = read_sounds(recording, place, context=0)[0].own
        length = stop - start if place["stop_sample"][0] == stop else _pause(samples, rate_hz)
        yield Sound(samples, rate_hz, 0, length)
        start += length


def _pause(samples: Floats, rate_hz: int) -> int:
    first, width = _EARLIEST_CUT_S * rate_hz, round(_PAUSE_S * rate_hz)
    energy = np.cumsum(np.square(samples[first:] - samples.mean(), dtype=np.float64))
    return first + int((energy[width:] - energy[:-width]).argmin()) + width // 2


def _views(model: Model, batch: Batch) -> list[bytes]:
    if not any(scenes := pictures_at(batch)):
        return [b""] * len(scenes)
    from harken.encoders.meanings import Viewer
    from harken.encoders.pretrained import opened

    return [opened(Viewer, model)(pictures).tobytes() if pictures else b"" for pictures in scenes]


def _read(workspace: Workspace, texts: list[str]) -> dict[str, bytes]:
    model, cache = _model("text"), workspace.collection.cache
    keys = {text: cache_key("text", 1, model.version, text) for text in texts}
    vectors = {text: bytes(cache.get(key) or b"") for text, key in keys.items()}
    lacking = (text for text in texts if not vectors[text])
    while some := list(islice(lacking, _BATCH_TEXTS)):
        from harken.encoders.meanings import Reader
        from harken.encoders.pretrained import opened

        for text, vector in zip(some, opened(Reader, model)(some), strict=True):
            vectors[text] = vector.tobytes()
            cache.put(keys[text], vectors[text])
    return vectors
