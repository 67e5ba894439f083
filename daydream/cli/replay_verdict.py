"""The end of ``daydream replay``: the compare report, the verdict and the gate."""

import sys
from argparse import Namespace
from pathlib import Path

from daydream.analysis.comparing.ci_gate import gate
from daydream.analysis.comparing.comparison import Comparison
from daydream.analysis.metrics import METRICS
from daydream.cli import options
from daydream.cli.compare import sizes
from daydream.errors import UsageError, unknown_name
from daydream.evidence.readers.workspace.store import Workspace
from daydream.report import notebook_runner


def check_options(arguments: Namespace) -> None:
    """A slip in these should show before the reviews are paid for."""
    margins = sizes(arguments.margin, "--margin")
    if margins and not arguments.gate:
        raise UsageError("--margin only has a meaning with --gate; add that, or leave it out.")
    for name in (*margins, *_metrics(arguments)):
        if name not in METRICS:
            raise UsageError(str(unknown_name("metric", name, METRICS)))


def _metrics(arguments: Namespace) -> list[str]:
    return [name.strip() for entry in arguments.metric for name in entry.split(",")]


def conclude(arguments: Namespace, workspace: Workspace, cases: int, out: Path) -> int:
    """Write the report, say what it found, and return the exit status."""
    metrics, margins = _metrics(arguments), sizes(arguments.margin, "--margin")
    given = {
        "sources": [str(workspace.root)],
        "output_dir": str(out),
        **{name: getattr(arguments, name) for name in ("judge", "max_cost", "share")},
    }
    typed = {"by": "replay", "baseline": "baseline", "candidate": "candidate"}
    typed |= {"metrics": ",".join(metrics)} if metrics else {}
    variables = notebook_runner.run("compare", {name: value for name, value in given.items() if value}, typed)
    found: Comparison = variables["result"]
    written = variables["report"].written

    # One side may have been timed on another day, or while the other had the processor.
    is_timed = "duration_s" in (*metrics, *margins)
    gated = [result for result in found.results if is_timed or result.effect.metric.name != "duration_s"]
    problems = 0 if arguments.despite_problems else len(found.doubts)
    decision = gate(gated, margins, metrics, problems) if arguments.gate else None
    stream = sys.stderr if arguments.json == "-" else sys.stdout
    print(written.text, file=stream)
    if decision:
        print(decision.sentence, file=stream)
    if arguments.json:
        facts = {
            "report": str(written.path),
            "workspace": str(workspace.root),
            "cases": cases,
            "verdict": found.verdict,
            "basis": found.basis,
            "summary": found.summary,
            "metrics": found.table.to_dicts(),
        }
        options.emit_json(facts, arguments.json)
    return decision.status if decision else 0
