"""Bring bots' reviews from GitHub into a folder of plain tables."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from daydream.errors import DaydreamError
from daydream.evidence import export
from daydream.execution.git import GitError
from daydream.execution.github import import_state
from daydream.execution.github.bot_reviews import with_implied_reviews
from daydream.execution.github.client import GitHub
from daydream.execution.github.import_plan import Request, Survey
from daydream.execution.github.import_state import Listed, RepositoryStore
from daydream.execution.github.mirror import Mirror
from daydream.execution.github.outcome_rows import Tracer, commits_named
from daydream.execution.github.pulls import Pulls
from daydream.support.dates import to_second
from daydream.support.files import write_atomic
from daydream.support.progress import notice, progress


@dataclass
class Imported:
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    authors: Counter[str] = field(default_factory=Counter)
    """How often each login wrote on the pull requests that were looked at."""
    failures: list[str] = field(default_factory=list)
    """What is missing from the tables. The next import tries it again."""


@contextmanager
def _as_documented(github: GitHub) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError) as error:
        fault = f"lacks the field {error}" if isinstance(error, KeyError) else "has an unexpected form"
        raise DaydreamError(
            f"A reply from {github.base_url} {fault}; check that this is the address of GitHub's API."
        ) from error


def _fetch(github: GitHub, name: str, kept: RepositoryStore, request: Request, refresh: bool) -> list[int]:
    """Bring the store up to date, and return the pull requests that concern this import."""
    pulls, listing = Pulls(github, name), kept.listing()
    since = to_second(request.period.since) or ""
    covered = listing.start is not None and listing.start <= since
    with progress(f"{name}: listing pull requests", None) as advance:
        for entry in pulls.updated_since(listing.end if covered else since):
            listing.pulls[entry["number"]] = Listed(entry["id"], entry["createdAt"], entry["updatedAt"])
            advance(1)
    listing.start = listing.start if covered else since
    listing.end = max((listed.updated for listed in listing.pulls.values()), default=listing.start or "")
    kept.save_listing(listing)

    earlier = kept.imported()
    numbers = sorted(
        (n for n, listed in listing.pulls.items() if n in earlier or request.may_hold(listed)), reverse=True
    )
    stale = {
        number: listing.pulls[number].id
        for number in numbers
        if refresh
        or not (held := kept.fetched(number))
        or held.pull["updatedAt"] < listing.pulls[number].updated
    }
    notice(f"{name}: {len(stale):,} of {len(numbers):,} pull requests are new or changed.")
    with progress(f"{name}: reading comments", len(stale)) as advance:
        for pull in pulls.fetch(stale):
            kept.save_fetched(name, with_implied_reviews(pull))
            advance(1)
    return numbers


def _trace(
    github: GitHub, name: str, kept: RepositoryStore, surveys: Sequence[Survey], result: Imported
) -> None:
    mirror = Mirror(kept.folder / "git")
    for stale in mirror.folder.rglob("*.lock"):  # left by a git that was killed; no other import is running
        stale.unlink()
    named = {commit for survey in surveys for commit in commits_named(survey.pull, survey.bots)}
    numbers = [survey.pull["number"] for survey in surveys]
    unfetched = False
    try:
        with progress(f"{name}: fetching commits", None):
            held: Collection[str] = named - mirror.fetch(
                github.git_url(name), github.git_environment(), numbers, named
            )
    except GitError as error:
        held, unfetched = (), True
        result.failures.append(
            f"{error} Outcomes in {name} need its commits; check that the token may read its contents."
        )
    with progress(f"{name}: following lines", len(surveys)) as advance:
        for survey in surveys:
            try:
                runs = list(
                    Tracer(name, survey.pull, mirror, held, unfetched).runs(survey.bots, survey.wants)
                )
                kept.save_traced(survey.pull["number"], survey.after(runs, whole=not unfetched))
            except GitError as error:
                result.failures.append(f"{name}#{survey.pull['number']} is left out: {error}")
            advance(1)


def import_history(
    github: GitHub, repositories: Sequence[str], request: Request, out: Path, *, refresh: bool = False
) -> Imported:
    """Add the requested reviews to ``out``, and update those that earlier imports put there."""
    export.check_destination(out, "import")
    with _as_documented(github):
        found = {entry["id"]: entry["full_name"] for entry in map(github.repository, repositories)}
    result = Imported()
    for folder in (out, out / import_state.FOLDER):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomic(out / import_state.FOLDER / ".gitignore", "*\n")
    try:
        with FileLock(out / import_state.FOLDER / "lock", timeout=0):
            for repository_id, name in found.items():
                kept, surveys = RepositoryStore(out, github.host, repository_id), []
                with _as_documented(github):
                    numbers = _fetch(github, name, kept, request, refresh)
                for number in numbers:
                    if fetched := kept.fetched(number):
                        result.authors.update(fetched.authors)
                        survey = Survey(request, fetched, kept.traced(number))
                        surveys += [survey] if survey.has_news else []
                if surveys:
                    _trace(github, name, kept, surveys, result)
            result.tables = import_state.imported_tables(out)
            if result.tables["runs"].height:
                export.write_tables(result.tables, out, "csv", "import")
    except Timeout as error:
        raise DaydreamError(f"Another import is writing to {out}; wait for it to end.") from error
    return result
