"""Asking an endpoint for what the cache lacks. Each answer is kept as it comes; the rest is reported."""

import logging
import random
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from harken.core.errors import Problem, UnreadableAudioError
from harken.core.words import counted
from harken.encoders.endpoint import Endpoint, GivenUpError, NoAnswerError
from harken.encoders.questions import ask_choice, ask_vectors, question
from harken.store.cache import cache_key
from harken.workflows.hearing import Places
from harken.workflows.moments import batches_of, keys_of, pictures_at
from harken.workflows.workspace import Workspace

T = TypeVar("T")
_BATCH_TEXTS, _MOST_FAILURES_IN_A_ROW = 32, 12


def asked_vectors(workspace: Workspace, texts: Sequence[str], endpoint: Endpoint) -> dict[str, bytes]:
    cache = workspace.collection.cache
    keys = {text: cache_key("asked text", 1, endpoint.address, endpoint.text_model, text) for text in texts}
    vectors = {text: bytes(held) for text, key in keys.items() if (held := cache.get(key))}

    def ask(some: list[str]) -> None:
        for text, vector in zip(some, ask_vectors(endpoint, some), strict=True):
            vectors[text] = vector.tobytes()
            cache.put(keys[text], vectors[text])

    _ask_all(workspace, endpoint, ask, [text for text in texts if text not in vectors], _BATCH_TEXTS, "text")
    if len(set(map(len, vectors.values()))) > 1:
        for text in vectors:
            cache.put(keys[text], b"")
        reason = "Its vectors differ in length, as if its model had changed. The next run asks for all again."
        workspace.problems.append(Problem(endpoint.address, reason))
        return {}
    return vectors


def asked_choices(workspace: Workspace, places: Places, choices: list[str], endpoint: Endpoint) -> list[str]:
    cache = workspace.collection.cache
    keys = keys_of(workspace, places, "asked choice", 1, endpoint.address, endpoint.vision_model, question(choices))
    answers = {row: bytes(held).decode() for row, key in enumerate(keys) if (held := cache.get(key)) is not None}

    def ask(rows: list[int]) -> None:
        (batch,) = batches_of(workspace, places, rows, 1)
        try:
            (pictures,) = pictures_at(batch)
        except UnreadableAudioError as error:
            if (problem := Problem(batch.recording.name, str(error))) not in workspace.problems:
                workspace.problems.append(problem)
            return
        answers[rows[0]] = ask_choice(endpoint, pictures, choices) if pictures else ""
        cache.put(keys[rows[0]], answers[rows[0]].encode())

    _ask_all(workspace, endpoint, ask, [row for row in range(len(keys)) if row not in answers], 1, "bout")
    return [answers.get(row, "") for row in range(len(keys))]


def _ask_all(
    workspace: Workspace, endpoint: Endpoint, ask: Callable[[list[T]], None], items: list[T], most: int, noun: str
) -> None:
    """On this thread, so that no worker needs the key. A batch that fails is halved, to find the text at fault."""
    if items:
        logging.getLogger("harken").info(f"Asking {endpoint.address} about {counted(len(items), noun)}.")
    # In a new order each time, or a few that are always refused would stand before the rest for ever.
    items = random.sample(items, len(items))
    waiting, unanswered, failures = [items[at : at + most] for at in range(0, len(items), most)], Counter[str](), 0
    while waiting:
        try:
            ask(some := waiting.pop())
            failures = 0
        except NoAnswerError as error:
            failures += 1
            if isinstance(error, GivenUpError) or failures == _MOST_FAILURES_IN_A_ROW:
                unanswered[str(error)] += len(some) + sum(map(len, waiting))
                break
            if len(some) > 1:
                waiting += [some[::2], some[1::2]]
            else:
                unanswered[str(error)] += 1
    workspace.problems += [
        Problem(endpoint.address, f"No answer for {counted(count, noun)}: {reason}. The next run asks again.")
        for reason, count in sorted(unanswered.items())
    ]
