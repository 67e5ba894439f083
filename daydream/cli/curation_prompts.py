"""The questions that the curation screen asks, a line at a time."""

import re
from typing import Any

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.shapes import Location
from daydream.execution.benchmark.gold.curation import TypedFinding
from daydream.support.terminal import printable


class Quit(Exception):
    """The user has finished for now."""


def place_of(location: Location | None) -> str:
    if not location:
        return ""
    end = f"-{location.end_line}" if location.end_line > location.start_line else ""
    return f"{location.path}:{location.start_line}{end}"


def ask(prompt: str, default: str = "") -> str:
    try:
        return (
            input(
                f"{prompt} [{printable(' '.join(default.split()))[:60]}]: " if default else f"{prompt}: "
            ).strip()
            or default
        )
    except EOFError:
        raise Quit from None


def choose(**choices: str) -> str:
    """One of the keys. ``q`` always quits."""
    offered = choices | {"q": "quit"}
    while (key := ask("  ".join(f"({key}) {name}" for key, name in offered.items())).lower()) not in choices:
        if key == "q":
            raise Quit
        print(f"{printable(key)!r} is not a choice here; type one of {', '.join(offered)}, and then Enter.")
    return key


def ask_reason(reasons: tuple[str, ...]) -> dict[str, Any]:
    numbered = {str(number): reason.replace("_", " ") for number, reason in enumerate(reasons, 1)}
    reason, note = reasons[int(choose(**numbered)) - 1], ""
    while reason == "other" and not note:
        note = ask("Why")
    return {"reason": reason, "note": note or None}


def ask_severity(known: str | None) -> Any:
    while answer := ask("Severity: (h)igh, (m)edium, (l)ow, or Enter for " + (known or "none")).lower():
        if answer == "q":
            raise Quit
        for level in defects.SEVERITIES:
            if level.startswith(answer):
                return level
        print(f"{printable(answer)!r} is not a severity.")
    return known


def ask_yes(question: str, default: str = "") -> bool:
    return ask(f"{question} (y/n)", default).lower() in ("y", "yes")


def ask_finding(fields: dict[str, Any]) -> TypedFinding:
    for name in ("title", "body"):
        fields[name] = ask(name.capitalize(), fields[name])
    fields["severity"] = ask_severity(fields["severity"])
    answer = ask(
        "Place, as path:line or path:first-last (- for none)",
        place_of(fields["location"] and Location.model_construct(**fields["location"])),
    )
    if place := re.fullmatch(r"(.+):(\d+)(?:-(\d+))?", answer):
        fields["location"] = {
            "path": place[1],
            "start_line": int(place[2]),
            "end_line": int(place[3] or place[2]),
        }
    elif answer in ("", "-"):
        fields["location"] = None
    else:
        raise DaydreamError("Write the place like src/app.py:12 or src/app.py:12-15.")
    fields["optional"] = ask_yes(
        "Optional, so that missing it costs nothing", "y" if fields["optional"] else "n"
    )
    return TypedFinding.model_validate(fields)
