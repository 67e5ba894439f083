"""A loopback GitHub Enterprise: REST, GraphQL and git over HTTP, all from real git repositories.

    with LoopbackGitHub(tmp_path / "github") as github:
        shop = github.repository("acme/shop")
        shop.commit({"app.py": "a\\n"})
        pull = shop.open_pull({"app.py": "a\\nb\\n"}, "Add b")
        pull.comment("helper[bot]", "app.py", 2, "b is undefined").reply("dev", "Fixed.")
        pull.push({"app.py": "a\\nc\\n"})
        pull.merge()
        cli("import", "github", "acme/shop", ..., env=github.environment)

To serve more, subclass it and extend ``ROUTES`` with (method, pattern, name of a method).
"""

import base64
import gzip
import json
import os
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support import github_rest as rest
from tests.support.github_graphql import Root
from tests.support.github_history import Repository

TOKEN = "ghp_loopback0123456789"
_REPO = r"/repos/(?P<repository>[^/]+/[^/]+)"
_PULL = _REPO + r"/pulls/(?P<pull>\d+)"
_ISSUE = _REPO + r"/issues/(?P<pull>\d+)"
_ENTERPRISE_PATH = r"/api(/graphql)|/api/v3(?!/graphql)(/.*)"


class Request(NamedTuple):
    method: str
    path: str  # without /api or /api/v3
    query: dict
    body: Any
    headers: Any


class Reply(NamedTuple):
    status: int
    body: Any
    headers: dict | None = None


class LoopbackGitHub:
    ROUTES = (
        ("POST", "/graphql", "graphql"),
        ("GET", "/user", "get_user"),
        ("GET", _REPO, "get_repository"),
        ("GET", _REPO + "/pulls", "list_pulls"),
        ("GET", _PULL, "get_pull"),
        ("GET", _PULL + "/files", "list_files"),
        ("GET", _PULL + "/reviews", "list_reviews"),
        ("GET", _PULL + "/comments", "list_inline_comments"),
        ("GET", _REPO + r"/pulls/comments/(?P<comment>\d+)/reactions", "list_reactions"),
        ("GET", _ISSUE + "/comments", "list_conversation"),
        ("POST", _PULL + "/reviews", "post_review"),
        ("POST", _PULL + "/comments", "post_inline_comment"),
        ("POST", _ISSUE + "/comments", "post_conversation"),
    )

    GIT_USER = "x-access-token"

    def __init__(self, folder, *, token=TOKEN, viewer="daydream[bot]", page_size=100, at_root=False):
        """``at_root`` serves the API at ``/repos`` and ``/graphql``, as api.github.com does."""
        self.at_root, self.api_path = at_root, r"(/.*)" if at_root else _ENTERPRISE_PATH
        self.folder, self.token, self.viewer, self.page_size = Path(folder), token, viewer, page_size
        self.repositories, self.renamed = {}, {}  # renamed: old name -> new name
        self.requests, self.git_requests = [], []
        self.posted, self.minimized = [], []  # accepted REST writes (as Requests), and Notes
        self._cues = []

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.github = self
        self.web_url = f"http://127.0.0.1:{self._http.server_port}"
        self.url = self.web_url if self.at_root else f"{self.web_url}/api/v3"
        self.environment = {"GITHUB_API_URL": self.url, "GH_TOKEN": self.token, "NO_PROXY": "127.0.0.1"}
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def repository(self, name="acme/shop", **options):
        self.repositories[name] = Repository(self.folder, name, **options)
        return self.repositories[name]

    def find(self, name):
        return next((repo for repo in self.repositories.values() if repo.name.lower() == name.lower()), None)

    def fail(self, status, message="Failed", *, headers=None, body=None, when="", after=0, times=1):
        """Refuse API requests whose "METHOD /path BODY" matches ``when``, letting ``after`` pass first."""
        reply = Reply(status, body or {"message": message}, headers)
        self._cues.append((when, iter([None] * after + [reply] * times)))

    def rate_limit(self, kind="primary", *, seconds=0, **cue):
        """Cue a ``primary``, ``secondary`` or ``graphql`` rate limit."""
        spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + seconds)}
        if kind == "primary":
            self.fail(403, "API rate limit exceeded for user.", headers=spent, **cue)
        elif kind == "secondary":
            self.fail(
                429, "You have exceeded a secondary rate limit.", headers={"retry-after": str(seconds)}, **cue
            )
        else:
            errors = [{"type": "RATE_LIMITED", "message": "API rate limit exceeded for user."}]
            self.fail(200, headers=spent, body={"errors": errors}, **cue)

    def answer(self, request):
        self.requests.append(request)
        described = f"{request.method} {request.path} {json.dumps(request.body)}"
        for pattern, replies in self._cues:
            if re.search(pattern, described) and (reply := next(replies, None)):
                return reply
        return self._route(request)

    def _route(self, request):
        if request.headers.get("Authorization") not in (f"Bearer {self.token}", None):
            return Reply(401, {"message": "Bad credentials"})
        signed_in = "Authorization" in request.headers
        for method, pattern, name in self.ROUTES:
            if method != request.method or not (match := re.fullmatch(pattern, request.path)):
                continue
            found = match.groupdict()
            if new := self.renamed.get(found.get("repository")):
                moved = self.url + request.path.replace(found["repository"], new, 1)
                return Reply(301, {"message": "Moved Permanently"}, {"Location": moved})
            if not signed_in and (method == "POST" or "repository" not in found):
                return Reply(401, {"message": "Requires authentication"})
            if "repository" in found:
                repository = found["repository"] = self.find(found["repository"])
                if not repository or (repository.private and not signed_in):
                    break
            if "pull" in found:
                found["pull"] = found.pop("repository").pulls.get(int(found["pull"]))
                if not found["pull"]:
                    break
            reply = getattr(self, name)(request, **found)
            return reply if isinstance(reply, Reply) else Reply(200, reply)
        return Reply(404, {"message": "Not Found"})

    def paged(self, request, items, shape=rest.note):
        size = min(int(request.query.get("per_page", 30)), self.page_size)
        page = int(request.query.get("page", 1))
        following = f"{self.url}{request.path}?{urlencode(request.query | {'page': page + 1})}"
        link = {"Link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
        return Reply(200, [shape(item) for item in items[(page - 1) * size : page * size]], link)

    def graphql(self, request):
        return Root(self).execute(request.body["query"], request.body.get("variables"))

    def get_user(self, request):
        return rest.user(self.viewer)

    def get_repository(self, request, repository):
        return rest.repository(repository, self.web_url)

    def list_pulls(self, request, repository):
        state, order = request.query.get("state", "open"), request.query.get("sort", "created")
        pulls = [
            p for p in repository.pulls.values() if state in ("all", "closed" if p.closed_at else "open")
        ]
        direction = request.query.get("direction", "desc" if order == "created" else "asc")
        pulls.sort(key=lambda pull: getattr(pull, f"{order}_at"), reverse=direction == "desc")
        return self.paged(request, pulls, lambda pull: rest.pull_request(pull, whole=False))

    def get_pull(self, request, pull):
        return rest.pull_request(pull)

    def list_files(self, request, pull):
        return self.paged(request, rest.files(pull), dict)

    def list_reviews(self, request, pull):
        return self.paged(request, pull.of_kind("review"))

    def list_inline_comments(self, request, pull):
        return self.paged(request, pull.of_kind("inline"))

    def list_reactions(self, request, repository, comment):
        notes = (note for pull in repository.pulls.values() for note in pull.notes)
        return self.paged(request, rest.reactions(next(n for n in notes if n.id == int(comment))), dict)

    def list_conversation(self, request, pull):
        return self.paged(request, pull.of_kind("conversation"))

    def post_review(self, request, pull):
        body, states = request.body, {"COMMENT": "COMMENTED", "APPROVE": "APPROVED"}
        states |= {"REQUEST_CHANGES": "CHANGES_REQUESTED", None: "PENDING"}
        commit, comments = body.get("commit_id") or pull.head, body.get("comments", [])
        if body.get("event") in ("COMMENT", "REQUEST_CHANGES") and not body.get("body"):
            return _unprocessable("Body is required")
        if not all(_in_diff(pull, commit, comment) for comment in comments):
            return _unprocessable("Line could not be resolved")
        review = pull.review(self.viewer, body.get("body", ""), states[body.get("event")], commit)
        for comment in comments:
            self._add_comment(pull, comment, review=review)
        self.posted.append(request)
        return rest.note(review)

    def post_inline_comment(self, request, pull):
        if not _in_diff(pull, request.body["commit_id"], request.body, whole_file=True):
            return _unprocessable("Path could not be resolved")
        self.posted.append(request)
        return Reply(201, rest.note(self._add_comment(pull, request.body, commit=request.body["commit_id"])))

    def post_conversation(self, request, pull):
        self.posted.append(request)
        return Reply(201, rest.note(pull.say(self.viewer, request.body["body"])))

    def _add_comment(self, pull, comment, **fields):
        fields |= {"start_line": comment.get("start_line"), "side": comment.get("side", "RIGHT")}
        return pull.comment(self.viewer, comment["path"], comment.get("line"), comment["body"], **fields)

    def serve_git(self, request):
        """Smart HTTP, read-only, by ``git http-backend``."""
        self.git_requests.append(request)
        name = request.path[1:].partition(".git/")[0]
        repository = self.find(self.renamed.get(name, name))
        expected = "Basic " + base64.b64encode(f"{self.GIT_USER}:{self.token}".encode()).decode()
        if not repository:
            return Reply(404, b"")
        if repository.private and request.headers.get("Authorization") != expected:
            return Reply(401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        variables = {
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "PATH_INFO": request.path.replace(name, repository.name, 1),
            "QUERY_STRING": urlencode(request.query),
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=request.body, env=os.environ | variables, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Reply(int(headers.pop("Status", "200")[:3]), body, headers)


def _unprocessable(reason):
    return Reply(422, {"message": "Unprocessable Entity", "errors": [reason]})


def _in_diff(pull, commit, comment, whole_file=False):
    """Whether GitHub would accept the place: a changed file, and a range that lies in one hunk."""
    patch = pull.diff("--", comment["path"], commit=commit)
    if whole_file and comment.get("subject_type") == "file":
        return bool(patch)
    line, start = comment.get("line"), comment.get("start_line")
    if line is None or (start is not None and start >= line):
        return False
    sign = "-" if comment.get("side") == "LEFT" else r"\S+ \+"
    hunks = [
        (int(first), int(count or 1))
        for first, count in re.findall(rf"(?m)^@@ {sign}(\d+)(?:,(\d+))?", patch)
    ]
    return any(first <= (start or line) and line < first + count for first, count in hunks)


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        github, address = self.server.github, urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        data = gzip.decompress(data) if self.headers.get("Content-Encoding") == "gzip" else data
        request = Request(self.command, address.path, dict(parse_qsl(address.query)), data, self.headers)
        if ".git/" in address.path:
            reply = github.serve_git(request)
        elif api := re.fullmatch(github.api_path, address.path):
            reply = github.answer(request._replace(path=api[1] or api[2], body=json.loads(data or "null")))
        else:
            reply = Reply(404, b"<html>Not found</html>")
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response_only(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        headers |= {"Date": self.date_time_string()} | (reply.headers or {})
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = _handle

    def log_message(self, *_):
        pass
