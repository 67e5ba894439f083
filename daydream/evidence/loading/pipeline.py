"""From paths to ``Evidence``: find the sources, read the units that are not cached, and merge."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.loading.merging import merge
from daydream.evidence.loading.parquet_cache import ShardStore
from daydream.evidence.loading.shards import Work, read_batch
from daydream.evidence.model import Evidence
from daydream.evidence.readers.base import Reader, Source, Unit
from daydream.evidence.readers.foreign import foreign_format
from daydream.evidence.readers.registry import KNOWN_FORMATS, discover
from daydream.evidence.readers.tables.files import looks_like_a_table, tables_in
from daydream.evidence.rows import UNIT, describe
from daydream.evidence.schema import TEXT
from daydream.support.digests import derive_id
from daydream.support.files import encodable
from daydream.support.parallel import Processes, local_workers, map_batches
from daydream.support.paths import output_folder
from daydream.support.progress import progress, warn
from daydream.support.wording import located

PROCESSES_FROM = 400
"""With fewer units than this to read, starting worker processes costs more than it saves."""
MAX_BATCH = 1000


@dataclass(frozen=True, eq=False)
class _Found:
    reader: Reader
    source: Source
    named_after: Path


class _Entry(NamedTuple):
    found: _Found
    unit: Unit
    token: str


class _Failure(NamedTuple):
    message: str
    affects_verdict: bool


def _unreadable(path: Path) -> str:
    with suppress(OSError):
        if name := foreign_format(path):
            return f"{path} is {name}, which Daydream does not read"
    return f"{path} is in no format that Daydream reads"


def _passed_over(entries: Sequence[_Entry], seen: set[Path]) -> dict[Path, _Failure]:
    """Files named after our tables that lie beside a table of runs, or in a folder of another format."""
    folders = {}
    for found in {entry.found for entry in entries}:
        path = found.source.path
        if path.is_dir() != (found.reader.format == "tables") and not path.is_relative_to(
            found.source.scratch
        ):
            folders[path if path.is_dir() else path.parent] = found
    passed = {}
    for folder, found in folders.items():
        for file in tables_in(folder):
            # Other formats have JSON files of their own with such names.
            own = found.reader.format != "tables" and file.suffix == ".json"
            if file.resolve() not in seen and not own:
                remedy = (
                    "give it as a source too" if file.stem.lower() == "gold" else "give a folder of tables"
                )
                message = f"{file} looks like one of Daydream's tables, and is not read; to use it, {remedy}."
                passed[file] = _Failure(message, affects_verdict=False)
    return passed


def _frame_as_file(frame: pl.DataFrame, scratch: Path) -> Path:
    """A frame of runs is read like the same table in a file, so that both follow one set of rules."""
    count = len(list(scratch.glob("frame*")))
    path = scratch / (f"frame-{count + 1}.parquet" if count else "frame.parquet")
    try:
        frame.write_parquet(path)
    except pl.exceptions.PolarsError as error:
        raise DaydreamError(f"The frame cannot be read as a table of runs: {error}") from error
    return path


def _survey(
    given: Source,
    seen: set[Path],
    failures: dict[Path, _Failure],
    unused: dict[Path, str],
    processes: Processes | None,
) -> list[_Entry]:
    """Every unit at or below a path. Sources in ``seen`` are passed over.

    ``processes`` are started as soon as there is enough work for them, and get ready meanwhile.
    """
    entries: list[_Entry] = []
    recognised = False
    for path, reader in discover(given.path, unused=unused):
        recognised = recognised or reader is not None
        if (real := path.resolve()) in seen:
            continue
        seen.add(real)
        if reader is None:
            failures[path] = _Failure(f"{_unreadable(path)}.", affects_verdict=looks_like_a_table(path))
            continue
        named_after = given.path if reader.file_by_file else path
        found = _Found(reader, replace(given, path=path, named=path == given.path), named_after)
        name, known = str(path), len(entries)
        try:
            for unit in reader.units(found.source):
                mark = f"{name}\0{unit.key}\0{unit.stamp}".encode(errors="replace")
                entries.append(_Entry(found, unit, hashlib.blake2b(mark, digest_size=8).hexdigest()))
                if processes and len(entries) == PROCESSES_FROM:
                    processes.pool(read_batch.__module__, reader.read.__module__)
        except Exception as error:
            del entries[known:]
            cause = describe(error)
            failures[path] = _Failure(
                cause if path.name in cause else f"{path}: {cause}", affects_verdict=True
            )
    if not recognised:
        inside = [path for path in failures if path.is_relative_to(given.path)]
        for path in inside:
            del failures[path]
        named = next((path for path in inside if foreign_format(path)), given.path)
        failures[given.path] = _Failure(f"{_unreadable(named)}; give {KNOWN_FORMATS}.", affects_verdict=True)
    return entries


def _work(entries: Sequence[_Entry]) -> Iterator[Work]:
    for found, group in groupby(entries, key=lambda entry: entry.found):
        _, units, tokens = zip(*group, strict=True)
        filled = found.reader.fill(found.source, units) if found.reader.fill else units
        yield Work(found.reader, found.source, filled, tokens)


def _read_missing(
    entries: Sequence[_Entry], store: ShardStore, processes: Processes, scheduler: str | None
) -> None:
    store.reuse({entry.token for entry in entries})
    missing = [entry for entry in entries if entry.token not in store.shard_of]
    many = len(missing) >= PROCESSES_FROM
    share = -(-len(missing) // (4 * local_workers())) if many or scheduler else len(missing)
    size = max(1, min(MAX_BATCH, share))
    batches = [missing[start : start + size] for start in range(0, len(missing), size)]
    work = (list(_work(batch)) for batch in batches)
    try:
        with progress("Reading", len(missing) if many else 0) as advance:
            shards = map_batches(
                read_batch,
                work,
                processes=processes if many else None,
                scheduler=scheduler if missing else None,
            )
            for batch, tables in zip(batches, shards, strict=True):
                store.add([entry.token for entry in batch], tables)
                advance(len(batch))
    finally:
        store.save()  # after an interruption too, so that the next load goes on from here


def _names(paths: set[Path]) -> dict[Path, str]:
    """Each source's name, with as many parent folders as it takes to tell equal names apart."""
    parts = {path: path.resolve().parts for path in paths}
    names: dict[Path, str] = {}
    depth = 0
    while unnamed := [path for path in paths if path not in names]:
        depth += 1
        uses = Counter(whole[-depth:] for whole in set(parts.values()))
        names |= {
            path: encodable("/".join(parts[path][-depth:]))
            for path in unnamed
            if uses[parts[path][-depth:]] == 1
        }
    return names


def _no_runs(sources: Sequence[Path], failures: Mapping[Path, _Failure], evidence: Evidence) -> DaydreamError:
    if failures:
        return DaydreamError(max(failures.values(), key=lambda failure: failure.affects_verdict).message)
    worst_first = evidence.problems.sort("affects_verdict", descending=True, maintain_order=True)
    for path, message in worst_first.select("path", "message").head(1).iter_rows():
        return DaydreamError(located(path, message))
    return DaydreamError(f"There are no runs in {', '.join(map(str, sources))}; give a source that has some.")


def read_sources(
    sources: Sequence[Path | pl.DataFrame],
    *,
    logs: Path | None,
    columns: Mapping[str, str],
    output_dir: Path | None,
    scheduler: str | None,
) -> Evidence:
    """A source that cannot be read becomes a problem, unless there is nothing else to show."""
    for path in (*sources, logs):
        if isinstance(path, Path) and not path.exists():
            raise DaydreamError(f"{path} does not exist; check the path.")
    entries: list[_Entry] = []
    stores: list[ShardStore] = []
    failures: dict[Path, _Failure] = {}
    unused: dict[Path, str] = {}
    seen: set[Path] = set()
    within = output_folder(output_dir, "tmp") if output_dir else None
    with TemporaryDirectory(dir=within) as name, Processes() as processes:
        scratch = Path(name)
        paths = [path if isinstance(path, Path) else _frame_as_file(path, scratch) for path in sources]
        for path in paths:
            temporary = path.is_relative_to(scratch)
            cluster = None if temporary else scheduler
            # Workers on other machines have other working folders.
            given = Source(path.absolute() if cluster else path, scratch, columns, logs and logs.absolute())
            key = derive_id(path.resolve(), given.logs, sorted(columns.items()))
            cached = output_dir and not temporary
            store = ShardStore(output_folder(output_dir, "evidence").absolute() / key if cached else None)
            all_read_here = store.is_new() and not cluster and local_workers() > 1
            if surveyed := _survey(given, seen, failures, unused, processes if all_read_here else None):
                _read_missing(surveyed, store, processes, cluster)
                stores.append(store)
                entries += surveyed

    names = _names({found.named_after for found in {entry.found for entry in entries}})
    shard_of = {token: shard for store in stores for token, shard in store.shard_of.items()}
    units = pl.DataFrame(
        [
            (token, shard_of[token], encodable(unit.key), found.reader.format, names[found.named_after])
            for found, unit, token in entries
        ],
        schema=dict.fromkeys((UNIT, "shard", "key", "format", "source"), TEXT),
        orient="row",
    ).unique(UNIT, maintain_order=True)
    shards = {shard: parts for store in stores for shard, parts in store.parts.items()}
    evidence = merge(
        shards,
        units,
        [
            {"path": encodable(path), "message": encodable(message), "affects_verdict": affects_verdict}
            for path, (message, affects_verdict) in (_passed_over(entries, seen) | failures).items()
        ],
        {encodable(path): reason for path, reason in unused.items() if path not in failures},
    )
    if not evidence.runs.height and not evidence.cases.height:
        raise _no_runs(paths, failures, evidence)
    for path in paths:
        if path in failures:
            warn(f"{failures[path].message} Going on without it.")
    return evidence
