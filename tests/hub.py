"""A local stand-in for the Hub: as much of its API as pushing and pulling use. Repos are private."""

import base64
import hashlib
import json
import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN, COMMIT = "hf_standin", "a" * 40


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.headers.get("authorization") != f"Bearer {TOKEN}":
            return self.send(
                {"error": "Repository not found"}, 401, {"X-Error-Code": "RepoNotFound"}
            )
        if path == "/api/repos/create":
            hub.created = made = json.loads(body)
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
        start = int(re.findall(r"\d+", self.headers.get("range", "0"))[0])
        drop = self.command == "GET" and len(content) > 100_000 and self.server.drops > 0
        self.server.drops -= drop
        return self.send(content[start:], 206 if start else 200, headers, 50_000 if drop else None)

    def send(self, content, status=200, headers=None, cut=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[:cut])


@contextmanager
def running_hub(scratch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.files, hub.drops, hub.url = {}, 0, f"http://127.0.0.1:{hub.server_port}"
        hub.environment = os.environ | {
            "HF_ENDPOINT": hub.url,
            "HF_TOKEN": TOKEN,
            "HF_HOME": str(scratch),
            "HF_HUB_DISABLE_XET": "1",
        }
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        yield hub
        hub.shutdown()
