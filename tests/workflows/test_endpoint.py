import logging
import pickle
import time
from email.utils import formatdate
from types import SimpleNamespace

import numpy as np
import pytest
from workflows.stand_in import COLOURS, chat, stand_in, vector_of
from workflows.videos import write_video

from harken.core.errors import InputError
from harken.encoders import endpoint as client
from harken.workflows.hearing import PLACE
from harken.workflows.senses import endpoint_of, suggest, text_vectors
from harken.workflows.workspace import open_workspace

KEY = "stand-in-key-0123456789"
TEXTS = [f"good dog {'!' * count}" for count in range(100)]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("HARKEN_ENDPOINT_KEY", KEY)
    with stand_in() as server:
        yield server


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=waits.append, monotonic=time.monotonic, time=time.time))
    return waits


@pytest.fixture
def workspace(scratch):
    pictures = [np.full((48, 64, 3), colour, np.uint8) for colour in 255 * np.eye(3)]
    write_video(scratch / "a.mp4", np.zeros(24_000), rate_hz=8000, pictures=pictures)
    with open_workspace("a.mp4", purpose="listen", workers=1) as workspace:
        yield workspace


def bouts(workspace, each=1):
    """So many in each colour."""
    (number,) = workspace.gathered.held
    return np.array([(number, 0, 8000 * s + at, 8000 * s + 7000, 0, 0) for s in range(3) for at in range(each)], PLACE)


def named(server):
    endpoint = endpoint_of(server.address + "/", "embedder", "viewer")
    endpoint.timeout_s = 0.3 if server.fault({"input": []}) in ("hang", "trickle") else 20
    return endpoint


def test_answers_are_in_order_and_asked_for_once(server, workspace):
    expected = np.array([vector_of(text) for text in TEXTS])
    for _ in range(2):
        vectors = text_vectors(workspace, [*TEXTS, " ", TEXTS[0]], endpoint=named(server))
        assert vectors[:100] == pytest.approx(expected / np.linalg.norm(expected, axis=1, keepdims=True))
        assert np.isnan(vectors[100]).all()
        assert suggest(workspace, bouts(workspace), COLOURS, endpoint=named(server)) == COLOURS

    sent = [(path, request["model"], headers["Authorization"]) for path, headers, request in server.requests]
    bearer = f"Bearer {KEY}"
    assert sent == [("/v1/embeddings", "embedder", bearer)] * 4 + [("/v1/chat/completions", "viewer", bearer)] * 3
    assert not workspace.problems


def test_nothing_is_sent_unless_asked_and_no_other_key_is_used(server, workspace, monkeypatch):
    monkeypatch.delenv("HARKEN_ENDPOINT_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.address)
    for endpoint in (endpoint_of(None), for_text := endpoint_of(server.address, "embedder")):
        assert suggest(workspace, bouts(workspace), COLOURS, endpoint=endpoint) == [""] * 3
    text_vectors(workspace, ["sit"], endpoint=for_text)

    assert [headers["Authorization"] for _, headers, _ in server.requests] == [None]


def test_neither_a_redirect_nor_a_proxy_gets_the_key(server, workspace, monkeypatch):
    with stand_in() as other:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
            monkeypatch.setenv(name, other.address.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        server.fault = lambda _: (307, b"", {"Location": other.address + "/embeddings"})
        text_vectors(workspace, TEXTS, endpoint=named(server))

    assert (len(server.requests), other.requests) == (1, [])
    assert "another address" in workspace.problems[0].reason


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_a_key_that_the_server_repeats_is_kept_nowhere(server, workspace, scratch, caplog, waits, status):
    caplog.set_level(logging.DEBUG)
    server.fault = lambda _: (status, chat(KEY) | {"error": {"message": KEY}})
    text_vectors(workspace, ["sit"], endpoint=(endpoint := named(server)))
    assert suggest(workspace, bouts(workspace), COLOURS, endpoint=endpoint) == [""] * 3

    assert workspace.problems
    assert KEY not in f"{workspace.problems} {caplog.text} {endpoint} {pickle.dumps(endpoint)}"
    assert not any(KEY.encode() in path.read_bytes() for path in scratch.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "address",
    [
        *("https://me:secret@dogs.invalid/v1", "https://dogs.invalid/v1?key=secret", "http://secret.invalid/v1"),
        f"https://secret.invalid/{KEY}/v1",
        *("secret", "", "ftp://secret.invalid", "https://secret.invalid:port", "https://[secret", "https://a..invalid"),
    ],
)
def test_a_wrong_address_is_refused_without_being_repeated(address, monkeypatch):
    monkeypatch.setenv("HARKEN_ENDPOINT_KEY", KEY)
    with pytest.raises(InputError) as caught:
        endpoint_of(address)

    assert "secret" not in str(caught.value)


def test_a_key_of_two_lines_is_refused_unseen(server, monkeypatch):
    monkeypatch.setenv("HARKEN_ENDPOINT_KEY", f"{KEY}\n{KEY}")
    with pytest.raises(InputError, match="line break") as caught:
        named(server)

    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    ("fault", "most"),
    [
        *(("hang", 2), ("trickle", 2), ("hang up", 2), ((503, b""), 12), ((401, b""), 2), ((200, b"<html>"), 24)),
        ((429, b"", {"Retry-After": "3600"}), 2),
    ],
)
def test_a_dead_endpoint_costs_few_requests_and_loses_nothing(server, workspace, waits, fault, most):
    server.fault, places = lambda _: fault, bouts(workspace, 8)
    assert suggest(workspace, places, COLOURS, endpoint=(endpoint := named(server))) == [""] * 24
    assert np.isnan(text_vectors(workspace, TEXTS, endpoint=endpoint)).all()
    assert len(server.requests) <= most
    assert sum(waits) < 10
    assert sum(int(problem.reason.split()[3]) for problem in workspace.problems) == 124

    server.fault = lambda _: None
    assert suggest(workspace, places, COLOURS, endpoint=named(server)) == np.repeat(COLOURS, 8).tolist()


def test_a_rate_limit_is_waited_out(server, workspace, waits):
    endpoint = named(server)
    replies = iter([(429, b"", {"Retry-After": when}) for when in ("7", formatdate(time.time() + 30, usegmt=True))])
    server.fault = lambda _: next(replies, None)

    assert np.isfinite(text_vectors(workspace, ["sit"], endpoint=endpoint)).all()
    assert waits == pytest.approx([7, 30], abs=5)


def test_only_what_was_refused_is_asked_again(server, workspace):
    server.fault = lambda request: (400, b"") if TEXTS[5] in request["input"] else None
    vectors = text_vectors(workspace, TEXTS, endpoint=named(server))
    assert np.flatnonzero(np.isnan(vectors[:, 0])).tolist() == [5]

    server.fault, server.requests = lambda _: None, []
    assert np.isfinite(text_vectors(workspace, TEXTS, endpoint=named(server))).all()
    assert [request["input"] for *_, request in server.requests] == [[TEXTS[5]]]


@pytest.mark.parametrize(
    "body",
    [
        *(b"", b"\xff", pytest.param(b"[" * 10**5, id="deep"), None, [], {"data": []}, {"data": "x"}, {"data": [1]}),
        *({"data": [{"embedding": one}]} for one in ([], [0, 0], [1, None], [float("nan")], "x", [[1]], [10**400], 3)),
        *(chat(one) for one in (None, ["red"], "not red", "<script>red</script>", "I cannot help with that.")),
    ],
)
def test_a_malformed_reply_is_no_answer(server, workspace, body):
    server.fault = lambda _: (200, body)

    assert np.isnan(text_vectors(workspace, ["sit"], endpoint=named(server))).all()
    assert suggest(workspace, bouts(workspace)[:1], COLOURS, endpoint=named(server)) == [""]
    assert len(workspace.problems) == 2


def test_cannot_tell_is_an_answer_and_new_choices_are_a_new_question(server, workspace):
    server.fault = lambda _: (200, chat("Cannot tell."))
    for choices in (COLOURS, COLOURS, ["play"]):
        assert suggest(workspace, bouts(workspace), choices, endpoint=named(server)) == [""] * 3

    assert (len(server.requests), workspace.problems) == (6, [])


def test_vectors_of_a_changed_model_are_not_mixed_with_the_old(server, workspace):
    text_vectors(workspace, ["sit"], endpoint=named(server))
    server.fault = lambda request: (200, {"data": [{"embedding": [1, 0]} for _ in request["input"]]})

    assert np.isnan(text_vectors(workspace, ["sit", "stay"], endpoint=named(server))).all()
    assert text_vectors(workspace, ["sit", "stay"], endpoint=named(server)).tolist() == [[1, 0]] * 2
