"""Other people's text, made safe to print."""

import re

_CONTROL = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Without colour codes and control characters, with which a text could redraw the terminal."""
    return _CONTROL.sub("", text)


def one_line(text: str) -> str:
    """A label must not move the cursor or start a line of its own, so whatever could becomes a space."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
