"""A Hugging Face Hub on loopback, with the routes that its client uses to create a dataset and commit."""

import base64
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "hf_loopback0123456789abcdef"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub, path = self.server.hub, self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hub.requests.append(f"{self.command} {path}")
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            status, reply = 401, {"error": "Invalid credentials in Authorization header"}
        else:
            status, reply = hub.answer(self.command, path, body)
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if "error" in reply:
            self.send_header("X-Error-Message", reply["error"])
        if status == 404:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET


class LoopbackHub:
    """`datasets` maps a name to {"private", "files"}. `refusals` are the statuses of the next commits."""

    def __init__(self):
        self.datasets, self.requests, self.refusals = {}, [], []

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {"HF_ENDPOINT": self.url, "HF_TOKEN": TOKEN, "HF_HUB_DISABLE_TELEMETRY": "1"}
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def commits(self):
        return sum("/commit/" in request for request in self.requests)

    def answer(self, method, path, body):
        if (method, path) == ("POST", "/api/repos/create"):
            wanted = json.loads(body)
            assert wanted["type"] == "dataset"
            name = f"{wanted['organization']}/{wanted['name']}"
            private = wanted.get("private") or wanted.get("visibility") == "private"
            status = 409 if name in self.datasets else 200
            self.datasets.setdefault(name, {"private": private, "files": {}})
            return status, {"url": f"{self.url}/datasets/{name}"}
        route = re.fullmatch(r"/api/datasets/([^/]+/[^/]+)(?:/(preupload|commit)/main)?", path)
        if not route or route[1] not in self.datasets:
            return 404, {"error": "Repository not found"}
        dataset = self.datasets[route[1]]
        if route[2] == "preupload":
            regular = {"uploadMode": "regular", "shouldIgnore": False}
            return 200, {"files": [{"path": file["path"]} | regular for file in json.loads(body)["files"]]}
        if route[2] == "commit":
            if self.refusals:
                return self.refusals.pop(0), {"error": "A commit has happened since. Please refresh."}
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    dataset["files"][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            return 200, {
                "commitUrl": f"{self.url}/datasets/{route[1]}/commit/{'a' * 40}",
                "commitOid": "a" * 40,
            }
        return 200, {"id": route[1], "private": dataset["private"], "sha": "a" * 40}
