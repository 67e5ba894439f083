"""How ``Evidence`` describes itself at a prompt and in Jupyter."""

from html import escape

import polars as pl

_LABELS = ("source", "format", "status", "reviewer", "model", "prompt", "release", "tenant", "mode")
_SHOWN = 4


def _counted(values: pl.Series) -> str:
    counts = values.value_counts(name="_count").sort("_count", values.name, descending=[True, False])
    shown = [
        f"{'unknown' if value is None else value} ({count:,})" for value, count in counts.head(_SHOWN).rows()
    ]
    return ", ".join(shown) + (f" and {counts.height - _SHOWN:,} more" if counts.height > _SHOWN else "")


def summary(
    runs: pl.DataFrame, excluded: pl.DataFrame, sizes: dict[str, int]
) -> tuple[str, list[tuple[str, str]]]:
    """A heading, and a line for each fact that is known."""
    heading = f"Evidence: {runs.height:,} {'run' if runs.height == 1 else 'runs'}"
    if (times := runs["started_at"].drop_nulls().sort()).len():
        heading += f", {times[0]:%Y-%m-%d} to {times[-1]:%Y-%m-%d}"
    if runs["simulated"].any():
        heading += " (simulated)"
    lines = [(name, _counted(runs[name])) for name in _LABELS if runs[name].count()]
    if priced := runs["cost_usd"].count():
        lines.append(("cost", f"${runs['cost_usd'].sum():,.2f} for the {priced:,} runs whose cost is known"))
    lines.append(("rows", ", ".join(f"{name} {size:,}" for name, size in sizes.items())))
    if excluded.height:
        lines.append(("excluded", _counted(excluded["reason"])))
    return heading, lines


def as_text(heading: str, lines: list[tuple[str, str]]) -> str:
    return "\n".join([heading, *(f"  {name:<9} {text}" for name, text in lines)])


def as_html(heading: str, lines: list[tuple[str, str]]) -> str:
    cell = 'style="text-align:left"'
    rows = "".join(f"<tr><th {cell}>{name}</th><td {cell}>{escape(text)}</td></tr>" for name, text in lines)
    return f"<p><strong>{escape(heading)}</strong></p><table>{rows}</table>"
