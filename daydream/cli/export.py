"""``daydream export``"""

import argparse
from pathlib import Path

from daydream.cli import options
from daydream.support.wording import counted


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_sources(parser, out=False)
    options.add_period(parser, where=True)
    parser.add_argument("--out", required=True, metavar="DIR", help="folder for the tables")
    parser.add_argument("--format", choices=("csv", "jsonl", "parquet"), default="csv", help="default: csv")
    parser.epilog = "Every run is written, unless --from, --to, --modes or --where select some."


def run(arguments: argparse.Namespace) -> int:
    from daydream.evidence import export, model
    from daydream.evidence.schema import TABLES
    from daydream.sources import default_sources, load
    from daydream.support.progress import warn

    folder = Path(arguments.out).expanduser()
    sources = [Path(path).expanduser() for path in options.source_paths(arguments)] or default_sources()
    export.refuse_sources(folder, sources)
    export.check_destination(folder, "export")
    evidence = load(sources, **options.loading(arguments))
    evidence = options.sliced(evidence, arguments)
    if arguments.since or arguments.until or arguments.modes:
        evidence = evidence.select(arguments.since, arguments.until, arguments.modes)
    tables = {name: model.table(evidence, name) for name in TABLES}
    files = export.write_tables(tables, folder, arguments.format, "export")
    print(f"Wrote {counted(evidence.runs.height, 'run')} to {folder}: {', '.join(files)}")
    if evidence.problems.height:
        warn(f"Not everything could be read; see {folder / f'problems.{arguments.format}'}.")
    return 0
