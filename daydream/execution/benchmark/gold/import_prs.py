"""``benchmark import-prs``: fetch a pull request's discussion and code, and make or refresh its cases."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from daydream.errors import DaydreamError
from daydream.evidence.comments.parser import parse_comment
from daydream.evidence.readers.workspace import candidates
from daydream.evidence.readers.workspace.manifest import CaseEntry, PullEntry, WorkspaceManifest
from daydream.evidence.readers.workspace.shapes import (
    PULL_CASE_VERSION,
    Candidate,
    Case,
    Comment,
    Curation,
    Imported,
    case_id_of,
)
from daydream.evidence.readers.workspace.store import Workspace, import_file, now
from daydream.execution.benchmark.gold import case_bundles, curation
from daydream.execution.benchmark.gold.pull_lists import COMMENTED, FINAL
from daydream.execution.forge_client import RateLimited
from daydream.execution.github.client import GitHub
from daydream.execution.importing.line_history import Anchor, follow
from daydream.execution.importing.mirror import Mirror
from daydream.support.dates import parse_time
from daydream.support.digests import ascii_digest, sha256
from daydream.support.progress import warn


class Importer:
    def __init__(self, workspace: Workspace, github: GitHub) -> None:
        self.workspace, self.github = workspace, github
        source = workspace.manifest().source
        if source.provider != "github":
            raise DaydreamError(
                f"{workspace.root} was made from a local repository, so it names none on GitHub; make "
                "another workspace with `daydream benchmark init`."
            )
        if source.repository_id and source.hostname.lower() != github.host.lower():
            raise DaydreamError(
                f"{source.repository} was imported from {source.hostname}, not {github.host}; give --api-url "
                "or set GITHUB_API_URL. If it has moved, change source.hostname in benchmark.yaml."
            )
        found = github.repository(source.repository)
        self.name: str = found["full_name"]
        visibility = (
            "private" if found.get("private") or found.get("visibility", "public") != "public" else "public"
        )
        self.repository = {"id": found["node_id"], "name_with_owner": self.name, "visibility": visibility}
        with workspace.locked():
            source = (manifest := workspace.manifest()).source
            if source.repository_id is None:
                source.repository_id, source.hostname = found["node_id"], github.host
                source.visibility = "private" if visibility == "private" else "public"
                workspace.save_manifest(manifest)
        if (source.repository_id, source.visibility) != (found["node_id"], visibility):
            raise DaydreamError(
                f"{source.repository} is now another repository, or its visibility has changed; if that is "
                "expected, set source.repository_id to null in benchmark.yaml."
            )

    def reviewed_since(self, since: datetime) -> Iterator[int]:
        """Pull requests merged since then on whose code a person commented, the last updated first."""
        for pull in self.github.pages(
            f"/repos/{self.name}/pulls", state="closed", sort="updated", direction="desc"
        ):
            if (parse_time(pull["updated_at"]) or since) < since:
                return
            if (merged := parse_time(pull["merged_at"])) and merged >= since:
                inline = self.github.pages(f"/repos/{self.name}/pulls/{pull['number']}/comments")
                comments = [candidates.comment_record("inline_comment", item) for item in inline]
                if candidates.commented_commits(comments, candidates.pull_request_record(pull)):
                    yield pull["number"]

    def import_pull(self, number: int, heads: list[str], *, refresh: bool) -> list[Case]:
        """All the pull request's cases. A failure is noted in the manifest, and costs nothing held before."""
        with self.workspace.locked():
            manifest = self.workspace.manifest()
            entry = next((held for held in manifest.pull_requests if held.number == number), None)
            if entry is None:
                manifest.pull_requests.append(entry := PullEntry(number=number))
            try:
                kept = entry.import_state == "fetched" and not refresh
                imported = self.workspace.imported(number) if kept else self._fetch(number)
                return self._store(manifest, entry, imported, heads, kept=kept)
            except DaydreamError as error:
                failure = {
                    "code": "rate_limit" if isinstance(error, RateLimited) else "fetch",
                    "message": str(error),
                }
                if entry.case_ids:
                    entry.latest_error = failure
                else:
                    entry.import_state, entry.error = "fetch_failed", failure
                    entry.requested_heads = list(dict.fromkeys([*entry.requested_heads, *heads]))
                self.workspace.save_manifest(manifest)
                raise

    def _fetch(self, number: int) -> Imported:
        try:
            return self._read_from_github(number)
        except (KeyError, TypeError, ValidationError) as error:
            raise DaydreamError("GitHub's answer is not in the expected form; check --api-url.") from error

    def _read_from_github(self, number: int) -> Imported:
        github, path = self.github, f"/repos/{self.name}/pulls/{number}"
        pull = candidates.pull_request_record(github.get(path))
        found = github.review_threads(self.name, number) if github.token else []
        threads = {comment["id"]: thread for thread in found for comment in thread["comments"]}
        lists = {
            "review": f"{path}/reviews",
            "inline_comment": f"{path}/comments",
            "issue_comment": f"/repos/{self.name}/issues/{number}/comments",
        }
        evidence = [
            candidates.comment_record(kind, item, threads.get(item["node_id"]))
            for kind, address in lists.items()
            for item in github.pages(address)
            if item.get("state") != "PENDING"
        ]
        return Imported(schema_version=1, repository=self.repository, pull_request=pull, evidence=evidence)

    def _store(
        self,
        manifest: WorkspaceManifest,
        entry: PullEntry,
        imported: Imported,
        heads: list[str],
        *,
        kept: bool,
    ) -> list[Case]:
        workspace, pull = self.workspace, imported.pull_request
        held = {case.snapshot.original_head_sha: case for case in self._held(pull.number)}
        commented = _commented(imported)
        asked = [*heads, *([] if kept else entry.requested_heads)]
        if kept and {_commit(head, pull.head.sha, commented) for head in asked} <= held.keys():
            return list(held.values())

        seen = {comment.commit for comment in imported.evidence if comment.commit}
        explicit = {head for head in asked if head not in (FINAL, COMMENTED)}
        workspace.folder("cache")
        mirror = Mirror(workspace.path(case_bundles.MIRROR))
        commits = {pull.base.sha, pull.head.sha, *seen, *explicit, *held}
        gone = mirror.fetch(
            self.github.git_url(self.name), self.github.git_environment(), [pull.number], commits
        )
        wanted = [
            _commit(head, pull.head.sha, [sha for sha in commented if sha not in gone]) for head in asked
        ]
        if COMMENTED in asked and not set(commented) - gone:
            warn(f"#{pull.number} has no commented commit that can be fetched, so its final head is taken.")
        points = [comment for comment in imported.evidence if candidates.raises_a_point(comment)]
        fixes = {comment.source_id: _followed_by_fix(mirror, comment, imported, gone) for comment in points}
        changed = False
        with suppress(DaydreamError):
            changed = _essence(workspace.imported(pull.number)) != _essence(imported)

        # Until the manifest is saved again this pull request is pending, and a second import repairs it.
        entry.import_state = "pending"
        named = [FINAL if commit == pull.head.sha else commit for commit in wanted]
        earlier_heads = [head for head in entry.requested_heads if head != COMMENTED]
        entry.requested_heads = list(dict.fromkeys([*earlier_heads, *named]))
        workspace.save_manifest(manifest)
        entry.import_file = import_file(pull.number)
        data = workspace.path(entry.import_file).read_bytes() if kept else _import_bytes(imported)
        entry.import_sha256 = sha256(data)
        for head in dict.fromkeys([*wanted, *held]):
            if kept and head in held:
                continue
            snapshot, earlier = case_bundles.freeze(workspace, mirror, pull, head, gone, seen), held.get(head)
            if earlier and earlier.snapshot.status == "ready" and snapshot.status != "ready":
                snapshot = earlier.snapshot  # GitHub has lost the commit, and the bundle has not
            offered: list[Candidate] = [candidates.candidate_of(comment, head) for comment in points]
            for candidate in offered:
                candidate.followed_by_fix = fixes[candidate.source_id]
            source = {"import_file": entry.import_file, "import_sha256": entry.import_sha256}
            fresh: dict[str, Any] = {
                "pull_request": pull,
                "snapshot": snapshot,
                "source": source,
                "candidates": offered,
            }
            case = held[head] = (
                earlier.model_copy(update=fresh)
                if earlier
                else Case(
                    schema_version=PULL_CASE_VERSION,
                    case_id=case_id_of(pull.number, head),
                    curation=Curation(),
                    **fresh,
                )
            )
            if case.curation.state in ("draft", "unreplayable"):
                curation.include_case(case)
            elif case.curation.state == "ready" and changed:
                case.curation.state, case.curation.snapshot_attested = "stale", False
            workspace.save_case(case)
        workspace.write(entry.import_file, data)  # after the cases, so that a repair still sees what changed
        entry.import_state, entry.error, entry.latest_error = "fetched", None, None
        entry.case_ids = sorted(case.case_id for case in held.values())
        listed = {case.case_id for case in manifest.cases}
        manifest.cases += [
            CaseEntry(case_id=case_id, pr_number=pull.number, case_file=f"cases/{case_id}.yaml")
            for case_id in entry.case_ids
            if case_id not in listed
        ]
        workspace.save_manifest(manifest)
        return list(held.values())

    def _held(self, number: int) -> list[Case]:
        paths = sorted(self.workspace.path("cases").glob(f"pr-{number:06}-{'?' * 12}.yaml"))
        return [self.workspace.case(path.stem) for path in paths]


def _commented(imported: Imported) -> list[str]:
    """The commits with people's inline comments, the most first, and then those with only bots'."""
    by_people = candidates.commented_commits(imported.evidence, imported.pull_request)
    by_bots = Counter(
        comment.commit
        for comment in imported.evidence
        if comment.is_bot and comment.commit and comment.kind == "inline_comment"
        if candidates.raises_a_point(comment)
    )
    return [commit for tally in (by_people, by_bots) for commit, _ in tally.most_common()]


def _commit(head: str, final: str, commented: list[str]) -> str:
    return {FINAL: final, COMMENTED: next(iter(commented), final)}.get(head, head)


def _followed_by_fix(mirror: Mirror, comment: Comment, imported: Imported, gone: set[str]) -> bool | None:
    pull, place = imported.pull_request, candidates.commented_lines(comment)
    if not place or not comment.commit or gone & {comment.commit, pull.head.sha, pull.base.sha}:
        return None
    anchor = Anchor(comment.commit, place.path, range(place.start_line, place.end_line + 1))
    later = mirror.commits(comment.commit, pull.head.sha)
    return follow(mirror, anchor, later, pull.base.sha, parse_comment(comment.body).suggestion).state in (
        "applied",
        "changed",
    )


def _essence(imported: Imported) -> object:
    """What a curator may have relied on. Older files list each inline comment a second time."""
    pull = imported.pull_request
    said = {item.source_id: item.body for item in imported.evidence if item.kind != "thread_comment"}
    return pull.title, pull.body, pull.base.sha, pull.head.sha, said


def _import_bytes(imported: Imported) -> bytes:
    payload = imported.model_dump(mode="json")
    fetch = {"fetched_at": now(), "etag": None, "payload_sha256": ascii_digest(payload)}
    return json.dumps(payload | {"fetch": fetch}, indent=2).encode()
