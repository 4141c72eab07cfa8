"""A local stand-in for the Hub: as much of its API as pushing and pulling use. Repos are private.

Under /raw/ it is a public file host. It can drop connections, ignore Range, and answer 429 or 402.
"""

import base64
import hashlib
import json
import os
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN, COMMIT = "hf_standin", "a" * 40


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        hub.requests.append((path, self.headers))
        if time.monotonic() < hub.busy_until:
            return self.send({"error": "Too many requests"}, 429, {"Retry-After": 1})
        if path.startswith("/raw/"):
            return self.send_file(path.removeprefix("/raw/"))
        if self.headers.get("authorization") != f"Bearer {TOKEN}":
            return self.send(
                {"error": "Repository not found"}, 401, {"X-Error-Code": "RepoNotFound"}
            )
        if path == "/api/repos/create":
            made = json.loads(body)
            if hub.free_account and made.get("sdk") and made.get("hardware") != "zero-a10g":
                return self.send({"error": "Gradio Spaces on cpu-basic need a subscription."}, 402)
            hub.created = made
            prefix = "spaces/" * (made.get("type") == "space")
            return self.send({"url": f"{hub.url}/{prefix}{made['organization']}/{made['name']}"})
        if "/preupload/" in path:
            files = json.loads(body)["files"]
            return self.send(
                {
                    "files": [
                        {"path": f["path"], "uploadMode": "regular", "shouldIgnore": False}
                        for f in files
                    ]
                }
            )
        if "/commit/" in path:
            values = [
                line["value"]
                for line in map(json.loads, body.splitlines())
                if line["key"] == "file"
            ]
            hub.files |= {value["path"]: base64.b64decode(value["content"]) for value in values}
            return self.send(
                {"commitUrl": f"{hub.url}/lab/memes/commit/{COMMIT}", "commitOid": COMMIT}
            )
        if file := re.search("/resolve/[^/]+/(.*)", path):
            return self.send_file(file[1])
        if hub.free_account and not hub.created:
            return self.send({"error": "Not found"}, 404, {"X-Error-Code": "RepoNotFound"})
        return self.send(
            {
                "id": "lab/memes",
                "sha": COMMIT,
                "siblings": [{"rfilename": name} for name in hub.files],
            }
        )

    do_GET = do_HEAD = do_POST = answer

    def send_file(self, name):
        if (content := self.server.files.get(name)) is None:
            return self.send({}, 404, {"X-Error-Code": "EntryNotFound"})
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"', "X-Repo-Commit": COMMIT}
        hub, status = self.server, 200
        drop = self.command == "GET" and len(content) > 100_000 and hub.drops > 0
        hub.drops -= drop
        if hub.ranges and (span := re.match(r"bytes=(\d+)-(\d*)", self.headers.get("range", ""))):
            first, last = int(span[1]), min(int(span[2] or len(content)), len(content) - 1)
            if first > last:
                return self.send(b"", 416)
            headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
            content, status = content[first : last + 1], 206
        return self.send(content, status, headers, hub.cut if drop else None)

    def send(self, content, status=200, headers=None, cut=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            with suppress(ConnectionError):  # a client that has its span hangs up
                self.wfile.write(content[:cut])


@contextmanager
def running_hub(scratch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.files, hub.drops, hub.url = {}, 0, f"http://127.0.0.1:{hub.server_port}"
        hub.requests, hub.created, hub.free_account = [], None, False
        hub.ranges, hub.cut, hub.busy_until = True, 50_000, 0
        hub.environment = os.environ | {
            "HF_ENDPOINT": hub.url,
            "HF_TOKEN": TOKEN,
            "HF_HOME": str(scratch),
            "HF_HUB_DISABLE_XET": "1",
        }
        threading.Thread(target=hub.serve_forever, args=[0.02], daemon=True).start()
        yield hub
        hub.shutdown()
