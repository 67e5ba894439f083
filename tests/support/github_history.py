"""What the loopback GitHub serves: real git repositories, with pull requests and their discussion.

A login that ends in ``[bot]`` is an app, and None is a deleted user. Each event happens a minute after
the one before it; set ``repository.now`` to jump to another date.
"""

import itertools
import os
import subprocess
import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

_IDS = itertools.count(6_000_000_000)  # past 32 bits, as real ones are, and past those in tests/released


@dataclass(eq=False)
class Note:
    """A review, an inline comment or a comment in the conversation."""

    kind: str  # "review", "inline" or "conversation"
    pull: "Pull"
    author: str | None
    body: str
    at: datetime
    commit: str | None = None
    state: str = "COMMENTED"
    path: str | None = None
    line: int | None = None  # None for a comment on the whole file
    start_line: int | None = None
    side: str = "RIGHT"
    hunk: str = ""
    review: "Note | None" = None
    reply_to: "Note | None" = None
    resolved: bool | str = False  # or the login of whoever resolved it
    outdated: bool = False
    minimized: bool = False
    thumbs_down: list = field(default_factory=list)  # logins
    thumbs_up: list = field(default_factory=list)
    edited_at: datetime | None = None
    applied: bool = False  # its suggestion, with the forge's button
    id: int = field(default_factory=lambda: next(_IDS))

    @property
    def node_id(self):
        return f"{self.kind}_{self.id}"

    def edit(self, body):
        self.body, self.edited_at = body, self.pull.touch()

    def reply(self, author, body):
        """Answer an inline comment. As on GitHub, the reply comes in an empty review of its own."""
        place = {name: getattr(self, name) for name in ("path", "line", "start_line", "side", "commit")}
        return self.pull.comment(author, body=body, reply_to=self, **place)


class Repository:
    def __init__(self, folder, name, private=True):
        self.name, self.private, self.path = name, private, folder / f"{name}.git"
        self.id, self.pulls, self.now = next(_IDS), {}, datetime(2026, 1, 5, 9, tzinfo=UTC)
        self.path.mkdir(parents=True)
        self.git("init", "-q", "--bare", "--template=", "-b", "main")
        self.git("config", "uploadpack.allowAnySHA1InWant", "true")
        self.tips, self.lost = {}, set()

    def git(self, *words, input=None, cwd=None):
        identity = {"NAME": "Test", "EMAIL": "test@example.com", "DATE": self.now.isoformat()}
        env = {
            f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in identity.items()
        }
        env = os.environ | env | {"GIT_CONFIG_GLOBAL": os.devnull}
        done = subprocess.run(
            ["git", *words], cwd=cwd or self.path, input=input, env=env, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode(errors="replace").strip()

    def tick(self):
        self.now += timedelta(minutes=1)
        return self.now

    def commit(self, files, message="Change", *, ref="refs/heads/main", parent=None):
        """Commit files (text, bytes, or None to delete) on a parent, by default the ref's tip."""

        def data(content):
            content = content.encode() if isinstance(content, str) else content
            return b"data %d\n%s\n" % (len(content), content)

        stamp = int(self.tick().timestamp())
        stream = f"commit {ref}\nmark :1\ncommitter Test <test@example.com> {stamp} +0000\n".encode()
        stream += data(message)
        if parent := parent or self.tips.get(ref):
            stream += f"from {parent}\n".encode()
        for path, content in files.items():
            stream += f"D {path}\n".encode() if content is None else f"M 100644 inline {path}\n".encode()
            stream += b"" if content is None else data(content)
        self.tips[ref] = self.git("fast-import", "--quiet", "--force", input=stream + b"\nget-mark :1\n")
        return self.tips[ref]

    def adopt(self, checkout):
        """Take the branches of a repository that a test made itself; then use ``open_pull(head=SHA)``."""
        self.git("fetch", "-q", str(checkout), "+refs/heads/*:refs/heads/*")
        self.tips |= dict(
            map(str.split, self.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines())
        )

    def open_pull(
        self, files=None, title="A change", *, body=None, author="dev", head=None, base=None, number=None
    ):
        """Open a pull request that commits ``files`` on main, or whose head is an existing commit."""
        number = number or max(self.pulls, default=0) + 1
        pull = self.pulls[number] = Pull(
            self, number, title, body, author, base or self.tips["refs/heads/main"]
        )
        if head:
            pull.move_head(head)
        else:
            pull.push(files, title)
        return pull

    def collect_garbage(self):
        """Lose the commits that force pushes left behind."""
        self.git("gc", "-q", "--prune=now")
        known = {note.commit for pull in self.pulls.values() for note in pull.notes}
        known |= {sha for pull in self.pulls.values() for event in pull.force_pushes for sha in event[:2]}
        self.lost = known - set(self.git("rev-list", "--all").split())


class Pull:
    def __init__(self, repository, number, title, body, author, base):
        self.repository, self.number, self.title, self.body, self.author = (
            repository,
            number,
            title,
            body,
            author,
        )
        self.base = self.head = base
        self.id, self.ref, self.notes, self.force_pushes = next(_IDS), f"refs/pull/{number}/head", [], []
        self.created_at = self.updated_at = repository.tick()
        self.closed_at = self.merged_at = None
        self.thumbs_up, self.versions = [], []  # Notes; and for each push its time, base and head

    def touch(self):
        self.updated_at = self.repository.tick()
        return self.updated_at

    def of_kind(self, kind):
        return [note for note in self.notes if note.kind == kind]

    def push(self, files, message="Change"):
        self.head = self.repository.commit(files, message, ref=self.ref, parent=self.head)
        self.versions.append((self.touch(), self.base, self.head))
        return self.head

    def move_head(self, commit):
        self.repository.git("update-ref", self.ref, commit)
        self.head = commit
        self.versions.append((self.touch(), self.base, self.head))

    def force_push(self, files, message="Change"):
        """Replace all of the pull request's commits with one."""
        before, self.head = self.head, self.base
        self.force_pushes.append((before, self.push(files, message), self.updated_at))

    def update_from_main(self, how="rebase"):
        """Run a real ``git rebase`` or ``git merge`` against main's tip."""
        git, before = self.repository.git, self.head
        self.base = self.repository.tips["refs/heads/main"]
        self.touch()
        with tempfile.TemporaryDirectory() as tree:
            git("worktree", "add", "-q", "--detach", tree, before)
            git(how, "-q", *(["--no-edit"] if how == "merge" else []), self.base, cwd=tree)
            self.move_head(git("rev-parse", "HEAD", cwd=tree))
        git("worktree", "prune")
        if how == "rebase":
            self.force_pushes.append((before, self.head, self.updated_at))

    def diff(self, *options, commit=None):
        return self.repository.git("diff", f"{self.base}...{commit or self.head}", *options)

    def _add(self, kind, author, body, **fields):
        self.notes.append(Note(kind, self, author, body, self.touch(), **fields))
        return self.notes[-1]

    def review(self, author, body="", state="COMMENTED", commit=None):
        return self._add("review", author, body, state=state, commit=commit or self.head)

    def comment(self, author, path, line, body, *, review=None, commit=None, **fields):
        """An inline comment, in ``review`` or in one of its own. Fields: ``start_line``, ``side``..."""
        review = review or self.review(author, commit=commit)
        commit = commit or review.commit
        if "hunk" not in fields:
            patch = self.diff("--", path, commit=commit)
            fields["hunk"] = patch[patch.find("@@") :] if "@@" in patch else ""
        return self._add("inline", author, body, path=path, line=line, review=review, commit=commit, **fields)

    def say(self, author, body):
        """A comment in the conversation."""
        return self._add("conversation", author, body)

    def thumb_up(self, author):
        self.thumbs_up.append(Note("reaction", self, author, "", self.touch()))

    def close(self):
        self.closed_at = self.touch()

    def merge(self, *, into_main=False):
        """Mark it merged. With ``into_main``, main also gains a true merge commit."""
        self.close()
        self.merged_at = self.closed_at
        if into_main:
            git, main = self.repository.git, self.repository.tips["refs/heads/main"]
            tree = git("merge-tree", "--write-tree", main, self.head)
            merged = git("commit-tree", tree, "-p", main, "-p", self.head, "-m", f"Merge #{self.number}")
            git("update-ref", "refs/heads/main", merged)
            self.repository.tips["refs/heads/main"] = merged
