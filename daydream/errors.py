"""Expected failures."""

from collections.abc import Iterable
from difflib import get_close_matches


class DaydreamError(ValueError):
    """A failure that the user can mend. Its message is a sentence: the file, the cause and the remedy.

    Example:
        >>> try:
        ...     daydream.load("data/sample").select(promt="c3d4")
        ... except daydream.DaydreamError as error:
        ...     print(error)
        There is no label 'promt'; did you mean 'prompt'?
    """


class UsageError(DaydreamError):
    """Arguments that do not go together. The command line exits with status 2."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> DaydreamError:
    """The error for a mistyped name, offering the nearest one or else the choices."""
    choices = list(known)
    if nearest := get_close_matches(name, choices, n=1):
        return DaydreamError(f"There is no {what} {name!r}; did you mean {nearest[0]!r}?")
    if not choices:
        return DaydreamError(f"There is no {what} {name!r}, nor any other.")
    listed = ", ".join(choices[:20]) + (", ..." if len(choices) > 20 else "")
    return DaydreamError(f"There is no {what} {name!r}; choose from {listed}.")
