"""Rows of text as a table, for a terminal or in Markdown. The first row is the heading."""

from collections.abc import Collection, Sequence

from daydream.support.terminal import one_line


def aligned(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> str:
    """Columns padded with spaces. Those whose numbers are in ``right`` are aligned to the right."""
    cells = [list(map(one_line, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [
        "  ".join(
            cell.rjust(widths[place]) if place in right else cell.ljust(widths[place])
            for place, cell in enumerate(row)
        )
        for row in cells
    ]
    return "\n".join(line.rstrip() for line in lines)


def markdown(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> str:
    """A pipe table of cells that are already escaped."""
    heading, *body = rows
    rule = ["---:" if place in right else "---" for place in range(len(heading))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, rule, *body))
