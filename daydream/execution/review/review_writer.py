"""Write findings to a pull request as reviews: paced, and with a fall-back for whatever GitHub refuses."""

import time
from typing import Any

from daydream.execution.forge_client import ForgeError, RateLimited
from daydream.execution.github.client import GitHub
from daydream.execution.review.pr_comments import comment, review_bodies
from daydream.support.progress import notice, warn

BATCH = 20
"""Comments in one review. GitHub's users report refusals from about 30."""
MAX_COMMENTS = 200
"""Further findings go in the review's text: GitHub lets an account create 500 things an hour."""
_PER_MINUTE = 70  # GitHub allows 80, and other jobs may share the token.


class _Pace:
    """Keeps writes within GitHub's secondary rate limit, which counts each comment of a review."""

    def __init__(self) -> None:
        self._created: list[float] = []
        self._free_at = 0.0

    def wait(self, count: int) -> None:
        """Pause until ``count`` more things may be created."""
        start = self._free_at
        if (excess := len(self._created) + count - _PER_MINUTE) > 0:
            start = max(start, self._created[excess - 1] + 60)
        if (pause := start - time.monotonic()) > 0:
            if pause > 10:
                notice(f"Waiting {pause:.0f} seconds, to stay within GitHub's rate limit.")
            time.sleep(pause)

    def record(self, count: int) -> None:
        now = time.monotonic()
        self._created += [now] * count
        self._free_at = now + max(1, count / 4)  # GitHub asks for at least a second between writes.


class ReviewWriter:
    def __init__(self, github: GitHub, pull: str, artifact: dict[str, Any], reviewer: str | None) -> None:
        self._github, self._pull, self._reviewer = github, pull, reviewer
        self._commit = {"commit_id": artifact["head_sha"]}
        self._run_info = artifact.get("run_info")
        self._pace = _Pace()
        self.approved = False

    def write(self, new: list[dict[str, Any]], *, approve: bool) -> None:
        """The summary, and any approval, come last, so that they stand only under a whole review."""
        placed = [finding for finding in new if finding["placement"] != "body"]
        in_text = [finding for finding in new if finding["placement"] == "body"] + placed[MAX_COMMENTS:]
        inline = []
        for finding in placed[:MAX_COMMENTS]:
            if finding["placement"] == "inline":
                inline.append(finding)
            elif not self._comment_on_file(finding):
                in_text.append(finding)
        *batches, last = [inline[start : start + BATCH] for start in range(0, len(inline), BATCH)] or [[]]
        for number, batch in enumerate(batches, 1):
            heading = f"Daydream's findings, part {number} of {len(batches) + 1}."
            if not self._review_with_comments(heading, batch, approve=False):
                in_text += batch
        bodies = review_bodies(len(new), in_text, self._run_info, self._reviewer)
        if last and self._review_with_comments(bodies[0], last, approve=approve and len(bodies) == 1):
            bodies = bodies[1:]
        elif last:
            bodies = review_bodies(len(new), last + in_text, self._run_info, self._reviewer)
        for number, body in enumerate(bodies, 1):
            self._review(body, [], approve=approve and number == len(bodies))

    def approve_only(self) -> None:
        """For a commit that has its review already: a refused approval adds no further comment."""
        [body, *_] = review_bodies(0, [], self._run_info, self._reviewer)
        if refusal := self._refusal("reviews", {"event": "APPROVE", "body": body, "comments": []}):
            _warn_of_refused_approval(refusal)
        self.approved = not refusal

    def _comment_on_file(self, finding: dict[str, Any]) -> bool:
        body = comment(finding, self._reviewer)
        return not self._refusal("comments", {"path": finding["path"], "subject_type": "file", "body": body})

    def _review_with_comments(self, body: str, findings: list[dict[str, Any]], *, approve: bool) -> bool:
        comments = [
            {
                "path": each["path"],
                "line": each["line"],
                "side": "RIGHT",
                "body": comment(each, self._reviewer),
            }
            for each in findings
        ]
        try:
            self._review(body, comments, approve=approve)
        except ForgeError as error:
            # One line that GitHub cannot place fails the whole review.
            if not _is_sure_refusal(error):
                raise
            warn("GitHub refused some comments on lines, so those findings are in the review's text.")
            return False
        return True

    def _review(self, body: str, comments: list[dict[str, Any]], *, approve: bool) -> None:
        review = {"body": body, "comments": comments}
        refusal = None
        if approve:
            refusal = self._refusal("reviews", review | {"event": "APPROVE"})
            self.approved = not refusal
            if self.approved:
                return
        self._post("reviews", review | {"event": "COMMENT"})
        if refusal:  # The same review went through as a comment, so the approval was the cause.
            _warn_of_refused_approval(refusal)

    def _refusal(self, kind: str, body: dict[str, Any]) -> ForgeError | None:
        try:
            self._post(kind, body)
        except ForgeError as error:
            if error.status != 422:
                raise
            return error
        return None

    def _post(self, kind: str, body: dict[str, Any]) -> None:
        count = 1 + len(body.get("comments", ()))
        self._pace.wait(count)
        self._github.post(f"{self._pull}/{kind}", self._commit | body)
        self._pace.record(count)


def _is_sure_refusal(error: ForgeError) -> bool:
    """After any other failure the write may have happened, and writing again could post it twice."""
    return error.status == 422 or isinstance(error, RateLimited)


def _warn_of_refused_approval(refusal: ForgeError) -> None:
    warn(
        f"GitHub refused the approval, so the review stands as a comment. {refusal} Nobody may approve their "
        'own pull request, and Actions needs the setting "Allow GitHub Actions to create and approve pull '
        'requests".'
    )
