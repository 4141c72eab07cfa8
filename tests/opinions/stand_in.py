"""A chat server for tests, which says what it is told to."""

import base64
import io
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from memeapp.opinions.question import ASKED

MODEL = "big:27b"


def answer(flagged=False, reason="It is harmless.", picture="a card", **labels):
    given = {task.name: task.labels[1] if task.labels else 0 for task in ASKED} | labels
    return json.dumps({"picture": picture, "reason": reason, "labels": given, "flagged": flagged})


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return 200, {}, json.dumps({"choices": [choice]})


def words(request):
    text = request["messages"][1]["content"][-1]["text"]
    return json.loads(text[text.index("{") :])


def picture(request):
    address = request["messages"][1]["content"][0]["image_url"]["url"]
    return Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))


class StandIn(ThreadingHTTPServer):
    """`reply` turns a request into the model's words, or into a status, headers and a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.options = ("--second-opinion", MODEL, "--second-opinion-url", self.url)
        self.requests, self.reply = [], lambda request: answer()
        self.open = threading.Event()  # cleared, it makes every answer wait
        self.open.set()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request | {"headers": dict(self.headers), "path": self.path})
        self.server.open.wait()
        reply = self.server.reply(request)
        status, headers, body = completion(reply) if isinstance(reply, str) else reply
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ({"content-type": "application/json"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def standing_in():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.open.set()
            server.shutdown()
