"""Requests to an OpenAI-compatible server that the user names.

`http.client` follows no redirect and knows no proxy, so the key goes to that address only. The key is read from the
environment for each request and is held by no object. Nothing that the server writes is shown: it may repeat the key.
"""

import ipaddress
import json
import math
import os
import re
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from harken.core.errors import HarkenError, InputError

KEY_VARIABLE = "HARKEN_ENDPOINT_KEY"
_PLAIN = re.compile(r"[!-~]*")
_ATTEMPTS, _FIRST_WAIT_S, _LONGEST_WAIT_S = 3, 0.5, 60
_MOST_OUTAGES = 2
"""Requests in a row that got no answer. After them, the rest are left for the next run."""
_MOST_REPLY_BYTES = 2**24
_SHORTEST_SECRET = 12
"""Local servers are given words such as `ollama` for a key, which may well stand in their address."""
_HOPELESS = {
    401: f"it wants another key in {KEY_VARIABLE}",
    402: "it wants payment",
    403: f"it does not allow this with the key in {KEY_VARIABLE}",
    404: "it has no such model or path. Most addresses end in /v1",
    405: "it has no such path. Most addresses end in /v1",
}


class NoAnswerError(HarkenError):
    """The message is the reason, in Harken's own words."""


class GivenUpError(NoAnswerError):
    """Further requests of this kind would fare no better."""


class _Reply(NamedTuple):
    status: int
    retry_after: str
    body: bytes


@dataclass
class Endpoint:
    address: str
    text_model: str | None
    vision_model: str | None
    timeout_s: float = 60
    _outages: int = field(default=0, init=False, repr=False)
    _given_up: dict[str, str] = field(default_factory=dict, init=False, repr=False)
    """Reasons by route, where "" stands for all."""

    def __post_init__(self) -> None:
        self.address = self.address.strip().rstrip("/")
        _check(self.address)

    def post(self, route: str, request: dict[str, Any]) -> Any:
        """The reply's JSON, which may be of any shape."""
        if reason := self._given_up.get("") or self._given_up.get(route):
            raise GivenUpError(reason)
        reply = self._patiently(route, json.dumps(request).encode())
        self._outages = 0
        if 300 <= reply.status < 400:
            raise self._give_up(route, "it points to another address, which Harken does not follow")
        if reply.status in _HOPELESS:
            raise self._give_up(route, f"{_HOPELESS[reply.status]} (HTTP {reply.status})")
        if reply.status != 200:
            raise NoAnswerError(f"it refused (HTTP {reply.status})")
        try:
            return json.loads(reply.body)
        except (ValueError, RecursionError):
            raise NoAnswerError("its reply was not JSON") from None

    def _patiently(self, route: str, body: bytes) -> _Reply:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                reply = self._exchange(route, body)
            except ssl.SSLError:
                raise self._give_up("", "no secure connection could be made. Check its certificate") from None
            except TimeoutError:
                raise self._outage("", f"it did not answer within {self.timeout_s:g} s") from None
            except (OSError, HTTPException):
                raise self._outage("", "it could not be reached, or broke off") from None
            if reply.status not in (408, 429) and reply.status < 500:
                return reply
            if (wait_s := _wait_s(reply.retry_after, attempt)) > _LONGEST_WAIT_S:
                raise self._give_up(route, f"it asks for a wait of more than {_LONGEST_WAIT_S} s (HTTP {reply.status})")
            if attempt < _ATTEMPTS:
                time.sleep(wait_s)
        raise self._outage(route, f"it stayed busy or failed (HTTP {reply.status})")

    def _outage(self, route: str, reason: str) -> NoAnswerError:
        self._outages += 1
        return self._give_up(route, reason) if self._outages >= _MOST_OUTAGES else NoAnswerError(reason)

    def _give_up(self, route: str, reason: str) -> GivenUpError:
        self._given_up[route], self._outages = reason, 0
        return GivenUpError(reason)

    def _exchange(self, route: str, body: bytes) -> _Reply:
        _check(self.address)  # The key may have been set since.
        parts, deadline = urlsplit(self.address), time.monotonic() + self.timeout_s
        kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        with closing(kind(parts.netloc, timeout=self.timeout_s)) as connection:
            connection.connect()
            # A socket's own time-out starts again with each byte, so a reply that trickles would never meet it.
            alarm = threading.Timer(deadline - time.monotonic(), _hang_up, [connection.sock])
            alarm.start()
            try:
                connection.request("POST", f"{parts.path}/{route}", body, _headers())
                with connection.getresponse() as reply:
                    return _Reply(reply.status, reply.getheader("Retry-After", ""), reply.read(_MOST_REPLY_BYTES))
            finally:
                alarm.cancel()
                if time.monotonic() >= deadline:
                    raise TimeoutError


def _hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def _headers() -> dict[str, str]:
    headers = {"Content-Type": "application/json", "User-Agent": "harken"}
    return headers | ({"Authorization": f"Bearer {_key()}"} if _key() else {})


def _wait_s(retry_after: str, attempt: int) -> float:
    """The header holds seconds or a date."""
    with suppress(ValueError):
        if not math.isnan(seconds := float(retry_after)):
            return max(seconds, 0)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    return _FIRST_WAIT_S * attempt


def _check(address: str) -> None:
    """No message repeats the address, which may hold a secret."""
    if set("@?#") & set(address) or (len(_key()) >= _SHORTEST_SECRET and _key() in address):
        raise InputError(f"The endpoint's address must hold no user, key or query. A key goes in {KEY_VARIABLE}.")
    if not (host := _host(address)):
        raise InputError("The endpoint must be an address like https://api.openai.com/v1 or http://localhost:11434/v1.")
    if not _PLAIN.fullmatch(_key()):
        raise InputError(f"{KEY_VARIABLE} holds a space, a line break or another character that no key has.")
    if _key() and urlsplit(address).scheme == "http" and not _is_this_machine(host):
        raise InputError(
            f"Over http, the key would reach another machine unencrypted. Use https, or unset {KEY_VARIABLE}."
        )


def _host(address: str) -> str | None:
    with suppress(ValueError):
        parts = urlsplit(address)
        if _PLAIN.fullmatch(address) and parts.scheme in ("http", "https") and parts.port != 0:
            return (parts.hostname or "").encode("idna").decode()
    return None


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
