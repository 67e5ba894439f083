"""Bring bots' reviews from a forge into a folder of plain tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from daydream.errors import DaydreamError
from daydream.evidence import export
from daydream.evidence.comments.bots import bot_key
from daydream.execution.git import GitError
from daydream.execution.importing import state
from daydream.execution.importing.commit_trail import CommitTrail, commits_named
from daydream.execution.importing.mirror import Mirror
from daydream.execution.importing.plan import Authors, Request, Survey
from daydream.execution.importing.records import Project, Pull
from daydream.execution.importing.rows import Origin, PullRows
from daydream.execution.importing.state import Listing, RepositoryStore
from daydream.support.dates import to_second
from daydream.support.files import write_atomic
from daydream.support.progress import notice, progress


@dataclass
class Imported:
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    authors: Authors = field(default_factory=Authors)
    failures: list[str] = field(default_factory=list)
    """What is missing from the tables. The next import tries it again."""


def _list(project: Project, store: RepositoryStore, request: Request) -> Listing:
    listing = store.listing()
    since = to_second(request.period.since) or ""
    covered = listing.start is not None and listing.start <= since
    with progress(f"{project.name}: listing pull requests", None) as advance:
        for number, listed in project.updated_since(listing.end if covered else since):
            listing.pulls[number] = listed
            advance(1)
    listing.forge, listing.host, listing.name = project.forge, project.host, project.name
    listing.aliases |= request.aliases
    if request.split:
        listing.split = sorted({*listing.split, *map(bot_key, request.bots)})
    listing.start = listing.start if covered else since
    listing.end = max((listed.updated for listed in listing.pulls.values()), default=listing.start or "")
    store.save_listing(listing)
    return listing


def _fetch(project: Project, store: RepositoryStore, request: Request, refresh: bool) -> list[int]:
    """Bring the store up to date, and return the pull requests that concern this import."""
    listing, earlier = _list(project, store, request), store.imported()
    numbers = [
        number
        for number, listed in sorted(listing.pulls.items(), reverse=True)
        if number in earlier or request.overlaps(listed.created, listed.updated)
    ]
    stale: dict[int, str] = {}
    lacking: list[Pull] = []
    for number in numbers:
        listed, held = listing.pulls[number], store.fetched(number)
        if (
            refresh
            or not held
            or held.pull.may_be_outdated
            or (to_second(held.pull.updated) or "") < listed.updated
        ):
            stale[number] = listed.id
        elif held.pull.lacks_responses:
            lacking.append(held.pull)
    notice(f"{project.name}: {len(stale):,} of {len(numbers):,} pull requests are new or changed.")
    if lacking:
        notice(f"{project.name}: asking for the authors and replies that {len(lacking):,} earlier ones lack.")
    with progress(f"{project.name}: reading comments", len(stale) + len(lacking)) as advance:
        for pulls in (project.fetch(stale), project.complete(lacking) if lacking else ()):
            for pull in pulls:
                store.save_fetched(project.name, pull)
                advance(1)
    return numbers


def _surveys(
    store: RepositoryStore, numbers: Iterable[int], request: Request, authors: Authors
) -> list[Survey]:
    """The pull requests whose rows are not up to date."""
    listing, surveys = store.listing(), []
    for number in numbers:
        if fetched := store.fetched(number):
            survey = Survey(request, listing, fetched, store.traced(number))
            authors.add(survey)
            if survey.has_news:
                surveys.append(survey)
    return surveys


def _fetch_commits(project: Project, mirror: Mirror, pulls: Sequence[Pull], failures: list[str]) -> bool:
    for stale in mirror.folder.rglob("*.lock"):  # left by a git that was killed; no other import is running
        stale.unlink()
    refs = project.head_refs([pull.number for pull in pulls])
    commits = {commit for pull in pulls for commit in commits_named(pull)}
    errors = []
    for url in project.git_urls():
        try:
            with progress(f"{project.name}: fetching commits", None):
                mirror.fetch_refs(url, project.git_environment(), refs, commits)
            return True
        except GitError as error:
            errors.append(error)
    remedy = "check that the token may read its contents"
    failures.append(f"{errors[0]} Outcomes in {project.name} need its commits; {remedy}.")
    return False


def _trace(origin: Origin, store: RepositoryStore, surveys: Sequence[Survey], failures: list[str]) -> None:
    mirror = Mirror(store.mirror)
    with progress(f"{origin.name}: following lines", len(surveys)) as advance:
        for survey in surveys:
            try:
                rows = PullRows(origin, CommitTrail(survey.pull, mirror), survey.bots, survey.split)
                store.save_traced(survey.pull.number, survey.record(rows))
            except GitError as error:
                failures.append(f"{origin.name}#{survey.pull.number} is left out: {error}")
            advance(1)


def _import(project: Project, out: Path, request: Request, refresh: bool, result: Imported) -> None:
    store = RepositoryStore.of(out, project.host, project.id)
    surveys = _surveys(store, _fetch(project, store, request, refresh), request, result.authors)
    origin = Origin(project.forge, project.host, project.name, store.mirror.relative_to(out).as_posix())
    pulls = [survey.pull for survey in surveys if survey.needs_commits]
    if pulls and not _fetch_commits(project, Mirror(store.mirror), pulls, result.failures):
        origin = replace(origin, has_commits=False)
    if surveys:
        _trace(origin, store, surveys, result.failures)


def _upgrade(store: RepositoryStore, out: Path, failures: list[str]) -> None:
    """Read again, without a request, what an earlier version stored of a repository that was not named."""
    listing = store.listing()
    if listing.version == state.VERSION:
        return
    numbers = sorted(store.imported())
    names = (run["runs"][0]["tenant"] for number in numbers for run in store.traced(number).runs)
    if name := next(names, None):
        origin = Origin(listing.forge, listing.host, name, store.mirror.relative_to(out).as_posix())
        _trace(origin, store, _surveys(store, numbers, Request(), Authors()), failures)
        notice(f"{name} was upgraded from what is stored; import it again to add its authors and replies.")
    store.save_listing(listing)


def import_history(
    projects: Sequence[Project], request: Request, out: Path, *, refresh: bool = False
) -> Imported:
    """Add the requested reviews to ``out``, and update those that earlier imports put there."""
    export.check_destination(out, "import")
    result = Imported()
    for folder in (out, out / state.FOLDER):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomic(out / state.FOLDER / ".gitignore", "*\n")
    try:
        with FileLock(out / state.FOLDER / "lock", timeout=0):
            for project in {project.id: project for project in projects}.values():
                _import(project, out, request, refresh, result)
            for store in RepositoryStore.all_in(out):
                _upgrade(store, out, result.failures)
            result.tables = state.imported_tables(out)
            # An upgrade can find that all of an earlier import's reviews were notices.
            if result.tables["runs"].height or (out / "runs.csv").exists():
                export.write_tables(result.tables, out, "csv", "import")
    except Timeout as error:
        raise DaydreamError(f"Another import is writing to {out}; wait for it to end.") from error
    return result
