"""``daydream sql``"""

import argparse
import sys

from daydream.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="DuckDB SQL; `show tables` lists the tables")
    options.add_sources(parser)
    options.add_period(parser, where=True)
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table")
    parser.epilog = (
        "Failed runs and chatter are there too, unless --from, --to or --modes select the reviews."
    )


def run(arguments: argparse.Namespace) -> int:
    import json

    import polars as pl

    from daydream.evidence.export import as_csv
    from daydream.sources import load
    from daydream.support.progress import warn

    evidence = load(
        options.source_paths(arguments), **options.loading(arguments), output_dir=options.cache_dir(arguments)
    )
    evidence = options.sliced(evidence, arguments)
    if arguments.since or arguments.until or arguments.modes:
        evidence = evidence.select(arguments.since, arguments.until, arguments.modes)
    result = evidence.sql(arguments.query)
    if count := evidence.problems.height:
        warn(f"Not everything could be read or trusted; `select * from problems` says what ({count:,}).")
    if arguments.format == "json":
        numbers = result.with_columns(
            pl.col(pl.Decimal).cast(pl.Float64), pl.col(pl.Duration).dt.total_seconds(fractional=True)
        )
        options.emit_json(json.loads(numbers.write_json()), "-")
    elif arguments.format == "csv":
        sys.stdout.write(as_csv(result))
    else:
        plain = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True}
        with pl.Config(tbl_rows=-1, tbl_cols=-1, fmt_str_lengths=200, tbl_width_chars=-1, **plain):  # type: ignore[arg-type]
            print(result)
    return 0
