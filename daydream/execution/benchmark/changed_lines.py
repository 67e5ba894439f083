"""The lines that a change touched. A light module: it runs in containers too."""

from pathlib import Path

from daydream.execution.git import DIFF_OPTIONS, output
from daydream.support import line_spans
from daydream.support.diff import parse_diff


def changed_spans(repository: Path, base: str, head: str) -> list[line_spans.Span]:
    """Where lines were only removed, the line before the gap stands for them."""
    patch = output(repository, "diff", *DIFF_OPTIONS, "--unified=0", "--diff-filter=d", base, head, "--")
    return [
        line_spans.Span(file.path, max(hunk.start, 1), max(hunk.stop - 1, hunk.start, 1))
        for file in parse_diff(patch.decode(errors="replace"))
        for hunk in file.hunks
    ]
