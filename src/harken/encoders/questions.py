"""What an endpoint is asked, and what of its replies is believed: finite numbers, or one of the choices."""

import base64
import io
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from harken.core.arrays import Floats
from harken.encoders.endpoint import Endpoint, NoAnswerError

if TYPE_CHECKING:
    from PIL.Image import Image

_MOST_CHARACTERS, _MOST_WIDTH = 4000, 2**14
_UNSURE = "cannot tell"
_MISSHAPEN = (LookupError, TypeError, ValueError, AttributeError, OverflowError)


def ask_vectors(endpoint: Endpoint, texts: Sequence[str]) -> Floats:
    request = {"model": endpoint.text_model, "input": [text[:_MOST_CHARACTERS] for text in texts]}
    reply = endpoint.post("embeddings", request)
    with suppress(*_MISSHAPEN), np.errstate(all="ignore"):
        by_index = {one.get("index", at): one["embedding"] for at, one in enumerate(reply["data"])}
        vectors = np.array([by_index[at] for at in range(len(texts))], np.float64)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        is_whole = len(reply["data"]) == len(texts) and vectors.ndim == 2 and vectors.shape[1] <= _MOST_WIDTH
        if is_whole and np.allclose((vectors**2).sum(axis=1), 1):
            return vectors.astype(np.float32)
    raise NoAnswerError("its reply did not hold one vector for each text")


def question(choices: Sequence[str]) -> str:
    return (
        "These frames are from a video, at moments when a dog barks. Going only by what they show, which of these is "
        f"the situation? {json.dumps(list(choices), ensure_ascii=False)} "
        f'Reply with exactly one of them and nothing else, or with "{_UNSURE}".'
    )


def ask_choice(endpoint: Endpoint, pictures: "Sequence[Image]", choices: Sequence[str]) -> str:
    """One of `choices`, or "" where the model says that it cannot tell."""
    images = [{"type": "image_url", "image_url": {"url": _data_url(picture)}} for picture in pictures]
    message = {"role": "user", "content": [{"type": "text", "text": question(choices)}, *images]}
    reply = endpoint.post("chat/completions", {"model": endpoint.vision_model, "messages": [message]})
    with suppress(*_MISSHAPEN):
        said: str = reply["choices"][0]["message"]["content"]
        # A choice within a sentence is no answer: the sentence may be "This is not play".
        return said if said in choices else ({_UNSURE: ""} | {_bare(one): one for one in choices})[_bare(said)]
    raise NoAnswerError("its reply was not one of the choices")


def _bare(text: str) -> str:
    return " ".join(text.split()).strip("\"'`*.!“” ").casefold()


def _data_url(picture: "Image") -> str:
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
