"""From a pull request and its git history to rows: each review, its findings, and what became of them."""

from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any, Protocol

from daydream.evidence.pr_comments import parse_comment
from daydream.execution.github.bot_reviews import Pull, Review, author, bot_key, commit_of, reviews_by
from daydream.execution.github.line_history import WHOLE_FILE, Anchor, History, follow
from daydream.support.diff import FileDiff, parse_diff, redact_diff

Row = dict[str, Any]

MAX_FILE_DIFF = 20_000
MAX_REVIEW_DIFF = 100_000
"""Characters of diff kept for the judges. Beyond these, only the file's name is."""
_GONE = "The commit that it was written on is no longer on GitHub."


class Commits(History, Protocol):
    def commits(self, old: str, new: str) -> list[str]: ...
    def head_at(self, tip: str, moment: str) -> str | None: ...
    def patch(self, old: str, new: str) -> str: ...


def commits_named(pull: Pull, bots: Collection[str]) -> set[str]:
    """The commits that tracing these bots' reviews needs."""

    def by_bot(note: Row) -> bool:
        return bot_key(author(note) or "") in bots

    roots = (thread["comment"] for thread in pull["reviewThreads"])
    named = [
        *(commit_of(review, "commit") for review in pull["reviews"] if by_bot(review)),
        *(commit_of(comment, "originalCommit") for comment in roots if by_bot(comment)),
        *(commit_of(push, end) for push in pull["timelineItems"] for end in ("beforeCommit", "afterCommit")),
    ]
    return {pull["baseRefOid"], pull["headRefOid"], *filter(None, named)}


class Tracer:
    """``held`` are the commits that ``git`` has. ``unfetched`` says that fetching the others failed."""

    def __init__(
        self, repository: str, pull: Pull, git: Commits, held: Collection[str], unfetched: bool
    ) -> None:
        self.repository, self.pull, self.git, self.held = repository, pull, git, held
        self.base, self.head = pull["baseRefOid"], pull["headRefOid"]
        self.gone = "The repository's commits could not be fetched." if unfetched else _GONE
        self.diff = cache(self._diff)

    def runs(self, bots: Collection[str], wanted: Callable[[Review], bool]) -> Iterator[dict[str, list[Row]]]:
        """For each wanted review, its rows by table."""
        for review in (
            review for bot in sorted(bots) for review in reviews_by(self.pull, bot, self._head_at)
        ):
            if wanted(review):
                findings = [self._finding(review, thread) for thread in review.threads]
                yield {
                    "runs": [self._run(review)],
                    "findings": findings,
                    "context": list(self._context(review)),
                }

    def _pushes_after(self, moment: str) -> list[Row]:
        return [push for push in self.pull["timelineItems"] if push["createdAt"] > moment]

    def _head_at(self, moment: str) -> str | None:
        pushes = self._pushes_after(moment)
        tip = commit_of(pushes[0], "beforeCommit") if pushes else self.head
        return self.git.head_at(tip, moment) if tip and tip in self.held else None

    def _later(self, commit: str, moment: str) -> list[str]:
        """The commits after this one, through each force push, up to the last head."""
        chain = [commit]
        for push in self._pushes_after(moment):
            before, after = commit_of(push, "beforeCommit"), commit_of(push, "afterCommit")
            chain += self.git.commits(chain[-1], before) if before and before in self.held else []
            chain += [after] if after and after in self.held else []
        return chain[1:] + self.git.commits(chain[-1], self.head)

    def _diff(self, commit: str | None) -> list[FileDiff] | None:
        if not commit or commit not in self.held or self.base not in self.held:
            return None
        fork = self.git.merge_base(commit, self.base)
        patch = self.git.patch(fork, commit) if fork and fork != commit else ""
        return parse_diff(patch) if patch else None

    def _run(self, review: Review) -> Row:
        pull, files = self.pull, self.diff(review.commit)
        return {
            "run_id": review.id,
            "format": "github",
            "started_at": review.at.isoformat(),
            "reviewer": review.reviewer,
            "tenant": self.repository,
            "case_id": f"{self.repository}#{pull['number']}",
            "head_sha": review.commit,
            "title": pull["title"],
            "overview": "\n\n".join(review.summaries),
            "files_changed": len(files) if files else pull["changedFiles"],
            "lines_changed": sum(file.lines_changed for file in files)
            if files
            else pull["additions"] + pull["deletions"],
            "finding_count": len(review.threads) if review.itemised else None,
            "limitation": None
            if files
            else "The reviewed commit is not at hand; the size is the last commit's.",
            "url": review.url,
            "pull_state": pull["state"].lower(),
        }

    def _context(self, review: Review) -> Iterator[Row]:
        if self.pull["body"]:
            yield {"run_id": review.id, "kind": "description", "text": self.pull["body"]}
        commented, room = {thread["comment"]["path"] for thread in review.threads}, MAX_REVIEW_DIFF
        for file in sorted(self.diff(review.commit) or (), key=lambda file: file.path not in commented):
            fits = len(file.text) <= min(room, MAX_FILE_DIFF)
            room -= len(file.text) * fits
            yield {
                "run_id": review.id,
                "kind": "diff",
                "path": file.path,
                "text": redact_diff(file.text) if fits else None,
            }

    def _finding(self, review: Review, thread: Row) -> Row:
        note = thread["comment"]
        comment, end = (
            parse_comment(note["body"]),
            note["originalLine"] if thread["subjectType"] == "LINE" else None,
        )
        # The two ends of a range that starts in the old file and ends in the new one count different lines.
        one_sided = thread["startDiffSide"] in (None, thread["diffSide"])
        start = end and min(end, (one_sided and note["originalStartLine"]) or end)
        lines = range(start, end + 1) if start and end else WHOLE_FILE
        anchor = Anchor(
            commit_of(note, "originalCommit") or "",
            note["path"],
            lines,
            bool(end) and thread["diffSide"] == "LEFT",
        )
        outcome, evidence = self._outcome(review, thread, anchor, comment.suggestion)
        return {
            "run_id": review.id,
            "finding_id": note["id"],
            **vars(comment),
            "path": note["path"],
            "start_line": start,
            "end_line": end,
            "side": "old" if anchor.old_side else None,
            "diff_hunk": note["diffHunk"],
            "outcome": outcome,
            "outcome_evidence": evidence,
            "url": note["url"],
        }

    def _outcome(
        self, review: Review, thread: Row, anchor: Anchor, suggestion: str | None
    ) -> tuple[str | None, str]:
        """Reactions are not counted while a fix could not be, or dismissals would weigh too much."""
        if self.pull["state"] == "OPEN":
            return None, "The pull request is still open."
        if anchor.commit != self.head and not all(
            sha in self.held for sha in (anchor.commit, self.head, self.base)
        ):
            return None, self.gone
        if anchor.lines == WHOLE_FILE and thread["subjectType"] == "LINE":
            return None, "GitHub no longer says which line it was written on."
        later = (
            self._later(anchor.commit, thread["comment"]["createdAt"]) if anchor.commit != self.head else []
        )
        state, commit = follow(self.git, anchor, later, self.base, suggestion)
        subject = "The file" if anchor.lines == WHOLE_FILE else "The lines"

        def by_another(user: Row | None) -> bool:
            return not user or bot_key(user["login"]) != bot_key(review.reviewer)

        if state == "applied":
            return "acted_on", f"Its suggestion was applied in commit {commit!s:.7}."
        # Some bots put both thumbs on their own comments, for developers to click.
        if any(
            reaction["user"] and by_another(reaction["user"])
            for reaction in thread["comment"]["reactions"]["nodes"]
            if reaction
        ):
            return "dismissed", "It got a thumbs-down."
        if state == "changed":
            return "acted_on", f"{subject} changed in commit {commit!s:.7}."
        unchanged = (
            f"{subject} changed only with the base branch"
            if state == "rebased"
            else f"{subject} did not change"
        )
        if thread["isResolved"] and by_another(thread["resolvedBy"]):
            return "dismissed", f"{unchanged}, and the thread was resolved."
        ended = "merged" if self.pull["state"] == "MERGED" else "closed without merging"
        if self.pull["closedAt"] and thread["comment"]["createdAt"] > self.pull["closedAt"]:
            return "ignored", f"It was posted after the pull request was {ended}."
        return "ignored", f"{unchanged} before the pull request was {ended}."
