"""``daydream label RUN_ID LABEL``."""

import argparse

from daydream.execution.review.recording.archive_index import LABELS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_id", metavar="RUN_ID", help="the run's id, or the start of it")
    parser.add_argument("label", type=str.lower, choices=LABELS, metavar="LABEL", help=", ".join(LABELS))
    parser.add_argument("--archive", metavar="DIR", help="DAYDREAM_ARCHIVE_DIR, or ~/.daydream/archive")


def run(arguments: argparse.Namespace) -> int:
    from daydream.execution.review.recording.archive import archive_root, label_run

    run_id, earlier = label_run(archive_root(arguments.archive), arguments.run_id, arguments.label)
    print(f"Labelled {run_id} {arguments.label}" + (f" (it was {', '.join(earlier)})." if earlier else "."))
    return 0
