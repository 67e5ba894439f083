"""The commits of one pull request: which was its head at a time, and what became of any of its lines."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import chain

from daydream.execution.importing.line_history import WHOLE_FILE, Anchor, Fate, carried_to, follow
from daydream.execution.importing.mirror import Mirror
from daydream.execution.importing.records import Pull, Thread
from daydream.support.diff import FileDiff, parse_diff

SIMILAR_SPANS = 8
"""At most this many uncommented spans are followed for each finding."""


class CommitTrail:
    def __init__(self, pull: Pull, git: Mirror) -> None:
        self.pull, self.git = pull, git
        self.diff = cache(self._diff)

    def has(self, *commits: str | None) -> bool:
        return all(commit and self.git.resolve(commit) for commit in commits)

    def named(self, abbreviation: str) -> str | None:
        """The whole id of a commit that a comment names."""
        known = (commit for commit in commits_named(self.pull) if commit.startswith(abbreviation))
        return next(known, None) or self.git.resolve(abbreviation)

    def head_at(self, moment: datetime) -> str | None:
        later = [push for push in self.pull.pushes if push.at > moment]
        tip = later[0].before if later else self.pull.head
        if self.pull.lists_every_push:
            return tip
        return self.git.head_at(tip, moment.isoformat()) if tip and self.has(tip) else None

    def fork_of(self, commit: str | None) -> str | None:
        """The commit of the base branch that this one builds on."""
        base = self.pull.base
        return self.git.merge_base(commit, base) if commit and base and self.has(commit, base) else None

    def _diff(self, commit: str | None) -> list[FileDiff]:
        """The pull request as it was at this commit. Empty when that is not known."""
        fork = self.fork_of(commit)
        return parse_diff(self.git.patch(fork, commit)) if commit and fork and fork != commit else []

    def later(self, commit: str, moment: datetime) -> list[str]:
        """The commits after this one, through each force push since that time, up to the last head."""
        if commit == self.pull.head:
            return []
        pushes = (push for push in self.pull.pushes if push.at > moment)
        heads = [*chain.from_iterable((push.before, push.after) for push in pushes), self.pull.head]
        # A comment that was edited in place can be older than the commit that it names.
        heads = heads[heads.index(commit) :] if commit in heads else heads
        commits = [commit]
        for head in heads:
            if head and self.has(head):
                commits += self.git.commits(commits[-1], head)
        return commits[1:]

    def can_follow(self, commit: str | None) -> bool:
        return bool(commit) and (commit == self.pull.head or self.has(commit, self.pull.head, self.pull.base))

    def fate(self, anchor: Anchor, moment: datetime, suggestion: str | None = None) -> Fate:
        return follow(self.git, anchor, self.later(anchor.commit, moment), self.pull.base or "", suggestion)

    def anchor_of(self, thread: Thread, commit: str | None, reach: tuple[int, int] | None) -> Anchor:
        """Where a comment was written, in that commit. ``reach`` widens it to its suggestion's lines."""
        lines = WHOLE_FILE if thread.whole_file or not thread.line else range(thread.line, thread.line + 1)
        anchor = Anchor(thread.counted_in or commit or "", thread.path, lines)
        written_in = self.fork_of(commit) if thread.counted_in and thread.old_side else commit
        if written_in and anchor.commit != written_in and self.has(anchor.commit, written_in):
            anchor = carried_to(self.git, anchor, written_in)
        anchor = replace(anchor, commit=commit or "")
        if lines == WHOLE_FILE:
            return anchor
        line, above, below = anchor.lines.start, 0, 0
        if reach and any(reach):
            above, below = reach
        elif thread.span and thread.span[1] in (line, thread.line):
            above = max(thread.span[1] - thread.span[0], 0)
        return replace(anchor, lines=range(max(line - above, 1), line + below + 1), old_side=thread.old_side)

    def in_commit(self, anchor: Anchor, commit: str) -> Anchor:
        """The same lines in another commit; or the same numbers, when git cannot tell."""
        if anchor.commit == commit or anchor.old_side or not self.has(anchor.commit, commit):
            return anchor
        return carried_to(self.git, anchor, commit)

    def code_at(self, anchor: Anchor) -> list[str]:
        lines = self.git.lines(anchor.commit, anchor.path) if self.has(anchor.commit) else []
        return lines[anchor.lines.start - 1 : anchor.lines.stop - 1]

    def similar_spans(self, anchor: Anchor, commented: Sequence[Anchor]) -> list[Anchor]:
        """Spans of the same length that the pull request added, and that nobody commented on.

        They are spread evenly over the same file, or where that has none, over the other files.
        """
        others = [
            file.path for file in self.diff(anchor.commit) if file.path != anchor.path and not file.binary
        ]
        others.sort(key=lambda path: path.rpartition(".")[2] != anchor.path.rpartition(".")[2])
        spans = self._added_spans(anchor, anchor.path, commented)
        for path in () if spans else others[:SIMILAR_SPANS]:
            spans += self._added_spans(anchor, path, commented)
        count = min(len(spans), SIMILAR_SPANS)
        return [spans[(2 * place + 1) * len(spans) // (2 * count)] for place in range(count)]

    def _added_spans(self, like: Anchor, path: str, commented: Sequence[Anchor]) -> list[Anchor]:
        if not (fork := self.fork_of(like.commit)):
            return []
        # The lines that a commit added are those that going back to its base removes.
        added = (edit.old for edit in self.git.change(like.commit, fork, path).edits)
        taken = [
            self.in_commit(other, like.commit).lines
            for other in commented
            if other.path == path and other.lines != WHOLE_FILE and not other.old_side
        ]
        text, length = self.git.lines(like.commit, path), len(like.lines)
        return [
            Anchor(like.commit, path, range(start, start + length))
            for lines in added
            for start in range(lines.start, lines.stop - length + 1, length)
            if "".join(text[start - 1 : start - 1 + length]).strip()
            and not any(start < other.stop and other.start < start + length for other in taken)
        ]


def commits_named(pull: Pull) -> set[str]:
    """The commits that following this pull request's comments needs."""
    named = [
        pull.base,
        pull.head,
        *(review.commit for review in pull.reviews),
        *(commit for thread in pull.threads for commit in (thread.commit, thread.counted_in)),
        *(commit for push in pull.pushes for commit in (push.before, push.after)),
    ]
    return set(filter(None, named))
