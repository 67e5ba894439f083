"""A loopback GitLab, which serves the same histories as the loopback GitHub in GitLab's documented shapes.

It has the traits that an import must allow for: positions are rewritten by each push while their ranges are
not, the references of closed merge requests are gone, and a page may be short or lack its total.
"""

import difflib
import re
from datetime import datetime
from email.utils import format_datetime
from functools import cache
from urllib.parse import unquote

from graphql import build_schema, graphql_sync

from tests.support.github import LoopbackGitHub, Reply

TOKEN = "glpat-loopback0123456789ab"
_PROJECT = r"/projects/(?P<project>[^/]+)"
_REQUEST = _PROJECT + r"/merge_requests/(?P<number>\d+)"
_SCHEMA = """
type Query { project(fullPath: ID!): Project }
type Project { mergeRequest(iid: String!): MergeRequest }
type MergeRequest { notes(first: Int, after: String): NoteConnection! }
type NoteConnection { nodes: [Note] pageInfo: PageInfo! }
type PageInfo { hasNextPage: Boolean! endCursor: String }
type Note { id: ID! awardEmoji: AwardEmojiConnection }
type AwardEmojiConnection { nodes: [AwardEmoji] }
type AwardEmoji { name: String! user: UserCore! }
type UserCore { username: String! }
"""


def _when(moment):
    return moment and moment.strftime("%Y-%m-%dT%H:%M:%S.250Z")


def _user(login):
    name = login.removesuffix("[bot]") if login else "ghost"
    return {"id": sum(name.encode()), "username": name, "name": name, "state": "active"}


def _awards(note):
    thumbs = {"thumbsup": note.thumbs_up, "thumbsdown": note.thumbs_down}
    return [{"name": name, "user": _user(login)} for name, logins in thumbs.items() for login in logins]


@cache
def _lines(repository, commit, path):
    if path not in repository.git("ls-tree", "-r", "-z", "--name-only", commit).split("\0"):
        return []
    return repository.git("show", f"{commit}:{path}").split("\n")


def _moved(repository, path, line, old, new):
    """Where a line is in another commit, or None when it did not survive."""
    matcher = difflib.SequenceMatcher(
        None, _lines(repository, old, path), _lines(repository, new, path), False
    )
    blocks = (block for block in matcher.get_matching_blocks() if block.a < line <= block.a + block.size)
    return next((line - block.a + block.b for block in blocks), None)


def _position(note):
    """The position as it stands now, and when a push outdated it."""
    versions, outdated = note.pull.versions, None
    first = next(index for index, version in enumerate(versions) if version[2] == note.commit)
    (_, base, head), line, is_old = versions[first], note.line, note.side == "LEFT"
    for at, later_base, later_head in versions[first + 1 :]:
        ends = (base, later_base) if is_old else (head, later_head)
        moved = line and _moved(note.pull.repository, note.path, line, *ends)
        if line and not moved:
            outdated = at
            break
        base, head, line = later_base, later_head, moved
    side = "old_line" if is_old else "new_line"
    position = {
        "base_sha": base,
        "start_sha": base,
        "head_sha": head,
        "old_path": note.path,
        "new_path": note.path,
    }
    position |= {"position_type": "text" if line else "file", "old_line": None, "new_line": None, side: line}
    ends = {"start": {side: note.start_line}, "end": {side: note.line}}
    return position | {"line_range": ends if note.start_line else None}, outdated


def _note(note, kind=None):
    written = {"id": note.id, "type": kind, "body": note.body, "author": _user(note.author), "system": False}
    return written | {"created_at": _when(note.at), "updated_at": _when(note.edited_at or note.at)}


class LoopbackGitLab(LoopbackGitHub):
    ROUTES = (
        (_PROJECT, "get_project"),
        (_PROJECT + "/merge_requests", "list_requests"),
        (_REQUEST, "get_request"),
        (_REQUEST + "/discussions", "list_discussions"),
        (_REQUEST + "/versions", "list_versions"),
        (_REQUEST + r"/notes/(?P<note>\d+)/award_emoji", "list_awards"),
    )
    GIT_USER = "oauth2"

    def __init__(self, folder, *, prefix="", **options):
        super().__init__(folder, token=TOKEN, **options)
        self.prefix, self.api_path = prefix, rf"{prefix}/api(/graphql)|{prefix}/api/v4(/.*)"
        self.resolves_outdated = False
        self.stated_url = None  # where it says that its repositories are, if not on itself
        self.now = None  # the time that its replies state

    def __enter__(self):
        super().__enter__()
        self.url = f"{self.web_url}{self.prefix}/api/v4"
        self.environment = {"GITLAB_API_URL": self.url, "GITLAB_TOKEN": self.token, "NO_PROXY": "127.0.0.1"}
        return self

    def _route(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return Reply(401, {"message": "401 Unauthorized"})
        if (request.method, request.path) == ("POST", "/graphql"):
            return Reply(200, self.graphql(request))
        for pattern, name in self.ROUTES:
            if request.method == "GET" and (match := re.fullmatch(pattern, request.path)):
                found = match.groupdict()
                wanted = unquote(found.pop("project"))
                by_id = {str(project.id): project for project in self.repositories.values()}
                if not (project := by_id.get(wanted) or self.find(wanted)):
                    return Reply(404, {"message": "404 Project Not Found"})
                subject = project.pulls.get(int(found.pop("number"))) if "number" in found else project
                if not subject:
                    break
                reply = getattr(self, name)(request, subject, **found)
                reply = self._page(request, reply) if isinstance(reply, list) else Reply(200, reply, {})
                return reply._replace(
                    headers=reply.headers | ({"Date": format_datetime(self.now, True)} if self.now else {})
                )
        return Reply(404, {"message": "404 Not found"})

    def _page(self, request, items):
        """An item that is None is one that the token may not read, and is dropped after paging."""
        size, page = (
            min(int(request.query.get("per_page", 20)), self.page_size),
            int(request.query.get("page", 1)),
        )
        following = str(page + 1) if page * size < len(items) else ""
        return Reply(
            200, list(filter(None, items[(page - 1) * size : page * size])), {"x-next-page": following}
        )

    def get_project(self, request, project):
        address = f"{self.stated_url or self.web_url + self.prefix}/{project.name}"
        return {"id": project.id, "path_with_namespace": project.name, "http_url_to_repo": f"{address}.git"}

    def list_requests(self, request, project):
        assert (request.query["state"], request.query["order_by"], request.query["sort"]) == (
            "all",
            "updated_at",
            "desc",
        )
        since = datetime.fromisoformat(request.query.get("updated_after", "2000-01-01T00:00:00Z"))
        pulls = sorted(project.pulls.values(), key=lambda pull: pull.updated_at, reverse=True)
        return [self.get_request(request, pull) for pull in pulls if pull.updated_at >= since]

    def get_request(self, request, pull):
        return {
            "id": pull.id,
            "iid": pull.number,
            "project_id": pull.repository.id,
            "title": pull.title,
            "description": pull.body,
            "author": _user(pull.author),
            "state": "merged" if pull.merged_at else "closed" if pull.closed_at else "opened",
            "created_at": _when(pull.created_at),
            "updated_at": _when(pull.updated_at),
            "merged_at": _when(pull.merged_at),
            "closed_at": None if pull.merged_at else _when(pull.closed_at),
            "sha": pull.head,
            "web_url": f"https://gitlab.example.com/{pull.repository.name}/-/merge_requests/{pull.number}",
        }

    def list_versions(self, request, pull):
        return [
            {
                "id": number,
                "created_at": _when(at),
                "head_commit_sha": head,
                "base_commit_sha": base,
                "start_commit_sha": base,
            }
            for number, (at, base, head) in reversed(list(enumerate(pull.versions, 1)))
        ]

    def list_discussions(self, request, pull):
        """A review's text is an ordinary note, since GitLab has no reviews."""
        started = [note for note in pull.notes if note.body and not note.reply_to]
        listed = [self._thread(note) if note.kind == "inline" else [_note(note)] for note in started]
        return [
            None,
            *(
                {"id": f"{notes[0]['id']:040x}", "individual_note": not notes[0]["type"], "notes": notes}
                for notes in listed
            ),
        ]

    def _thread(self, root):
        position, outdated = _position(root)
        resolver, resolved_at = ("dev" if root.resolved is True else root.resolved), root.pull.updated_at
        if outdated and self.resolves_outdated and not resolver:
            resolver, resolved_at = "dev", outdated
        shared = {"position": position, "resolvable": True, "resolved": bool(resolver)}
        shared |= {
            "resolved_by": _user(resolver) if resolver else None,
            "resolved_at": _when(resolved_at) if resolver else None,
        }
        notes = [
            _note(note, "DiffNote") | shared for note in root.pull.notes if root in (note, note.reply_to)
        ]
        notes[0]["suggestions"] = [{"applied": root.applied}] if "```suggestion" in root.body else []
        if outdated:
            body = "changed this line in [version 2 of the diff](/diffs?diff_id=2)"
            said = {"id": root.id + 10**9, "body": body, "author": _user("dev"), "system": True}
            notes.append(notes[0] | said | {"created_at": _when(outdated)})
        return notes

    def list_awards(self, request, pull, note):
        return _awards(next(each for each in pull.notes if each.id == int(note)))

    def graphql(self, request):
        def notes_of(pull):
            def page(_info, first, after=None):
                start = int(after or 0)
                end = start + min(first, self.page_size)
                nodes = [
                    {"id": f"gid://gitlab/DiffNote/{note.id}", "awardEmoji": {"nodes": _awards(note)}}
                    for note in pull.notes[start:end]
                ]
                return {
                    "nodes": nodes,
                    "pageInfo": {"hasNextPage": end < len(pull.notes), "endCursor": str(end)},
                }

            return {"notes": page}

        def project(_info, fullPath):
            return {"mergeRequest": lambda _info, iid: notes_of(self.find(fullPath).pulls[int(iid)])}

        query, variables = request.body["query"], request.body["variables"]
        return graphql_sync(
            build_schema(_SCHEMA), query, {"project": project}, variable_values=variables
        ).formatted

    def serve_git(self, request):
        """Only the references of open merge requests are offered; other commits must be asked for by id."""
        for project in self.repositories.values():
            for pull in project.pulls.values():
                ref = f"refs/merge-requests/{pull.number}/head"
                project.git("update-ref", *(["-d", ref] if pull.closed_at else [ref, pull.head]))
        return super().serve_git(request._replace(path=request.path.removeprefix(self.prefix)))
