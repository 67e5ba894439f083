"""One offline HTML page from a notebook: ``Report``, and the blocks that its sections hold.

The names in ``__all__`` are public. They are imported on first use, so that commands that only print text
start without the page's libraries.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from daydream.report import standard
    from daydream.report.columns import Column, Rows
    from daydream.report.document import (
        Beside,
        Details,
        Figure,
        Markdown,
        Note,
        Paragraph,
        Section,
        Table,
        Tile,
        Tiles,
    )
    from daydream.report.notebook import Report

__all__ = [
    "Beside",
    "Column",
    "Details",
    "Figure",
    "Markdown",
    "Note",
    "Paragraph",
    "Report",
    "Rows",
    "Section",
    "Table",
    "Tile",
    "Tiles",
    "standard",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'daydream.report' has no attribute {name!r}")
        if name == "standard":
            return import_module("daydream.report.standard")
        home = "daydream.report.notebook" if name == "Report" else "daydream.report.document"
        return getattr(import_module(home), name)


def __dir__() -> list[str]:
    return __all__


if "IPython" in sys.modules:
    import_module("daydream.report.jupyter").register()
