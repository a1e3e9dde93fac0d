"""An OpenAI-compatible server on loopback, which misbehaves to order."""

import base64
import io
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image

COLOURS = ["red", "green", "blue"]


def vector_of(text):
    return [len(text), sum(text.encode()) % 7, 1]


def chat(content):
    return {"choices": [{"message": {"content": content}}]}


def answer(request):
    """Embeddings come in reverse, as their indices allow. A picture's context is its strongest colour."""
    if "input" in request:
        return {"data": [{"index": at, "embedding": vector_of(one)} for at, one in enumerate(request["input"])][::-1]}
    jpeg = base64.b64decode(request["messages"][0]["content"][1]["image_url"]["url"].partition(",")[2])
    return chat(f' "{COLOURS[np.mean(Image.open(io.BytesIO(jpeg)), axis=(0, 1)).argmax()].title()}".\n')


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, request))
        fault = self.server.fault(request)
        with suppress(OSError):
            if fault == "hang":
                self.server.closing.wait()
            elif fault == "trickle":
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                while not self.server.closing.wait(0.02):
                    self.wfile.write(b" ")
            elif fault != "hang up":
                self.reply(*(fault or (200, answer(request))))

    def reply(self, status, body, headers=()):
        self.send_response(status)
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def stand_in():
    """Set `fault` to a function of the request that gives None, (status, body[, headers]), or a word of `Handler`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.fault, server.closing = [], lambda _: None, threading.Event()
        server.address = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
