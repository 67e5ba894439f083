"""``daydream filter RULES``."""

import argparse
import sys
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.support.progress import notice


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("rules", metavar="RULES", help="a rules file, such as the one that the improve report saves")
    add(
        "findings",
        nargs="?",
        default="-",
        metavar="FINDINGS",
        help="one review as findings JSON, SARIF, rdjson(l) or Code Quality (standard input)",
    )
    add("--out", "-o", type=Path, metavar="FILE", help="where to write what remains (standard output)")
    add("--held-back", type=Path, metavar="FILE", help="also write what was held back, in the same format")


def run(arguments: argparse.Namespace) -> int:
    from daydream.analysis.advice import filtering
    from daydream.analysis.advice.rules import read_rules
    from daydream.evidence.readers.findings.answer import BadAnswer
    from daydream.evidence.readers.findings.parser import FORMATS, parse_output
    from daydream.support.files import MAX_FILE_BYTES, decode, read_text, write_atomic

    rule = read_rules(arguments.rules)
    if arguments.findings == "-":
        name = "Standard input"
        text = decode(sys.stdin.buffer.read(), name)
    else:
        name = arguments.findings
        text = read_text(name, MAX_FILE_BYTES)
    try:
        output = parse_output(text, may_be_empty=name.endswith("jsonl"))
    except BadAnswer as error:
        raise DaydreamError(f"{name} cannot be filtered: {error}; give {FORMATS}.") from error

    kept, held = filtering.split(rule, output.answer.findings)
    if arguments.held_back:
        write_atomic(arguments.held_back, output.without(kept))
    remaining = output.without(each.finding for each in held)
    if arguments.out:
        write_atomic(arguments.out, remaining)
    else:
        sys.stdout.write(remaining)
    notice(filtering.account(kept, held))
    return 0
