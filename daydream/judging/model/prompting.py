"""The rubric and prompts, and the fence around text under judgment. Imports only the standard library."""

import json
import os
from pathlib import Path
from typing import Any

from daydream.errors import DaydreamError
from daydream.support.files import read_text

BUNDLED = Path(__file__).parent / "prompts"
RUBRIC, ASSESS, MATCH = NAMES = ("rubric.md", "assess.md", "match.md")
OWN_DIMENSIONS = "dimensions.md"


def own_file(name: str) -> Path | None:
    """The user's file of this name in ``DAYDREAM_JUDGE_PROMPTS``, if there is one."""
    if not (setting := os.environ.get("DAYDREAM_JUDGE_PROMPTS")):
        return None
    folder, known = Path(setting).expanduser(), (*NAMES, OWN_DIMENSIONS)
    if not any((folder / each).exists() for each in known):
        raise DaydreamError(
            f"DAYDREAM_JUDGE_PROMPTS names {folder}, which holds none of {', '.join(known)}; "
            f"run `daydream judge prompts {folder}` to start from the bundled ones."
        )
    return folder / name if (folder / name).exists() else None


def prompt(name: str, bundled: Path = BUNDLED) -> str:
    """One of ``NAMES``: the user's file, or else the bundled one."""
    return tidied(own_file(name) or bundled / name)


def tidied(path: Path) -> str:
    # An editor that changes only the line ends must not cost the user every score.
    text = "\n".join(line.rstrip() for line in read_text(path).splitlines()).strip()
    if not text:
        raise DaydreamError(f"{path} is empty; write it, or delete it to use the bundled one.")
    return text


def fenced(name: str, value: Any) -> str:
    """A value as JSON between tags that nothing inside it can close."""
    text = (
        json.dumps(value, ensure_ascii=False).replace("</", r"<\/").replace("<untrusted", r"\u003cuntrusted")
    )
    return f"<untrusted_{name}>\n{text}\n</untrusted_{name}>"


def clipped(text: str | None, limit: int) -> str | None:
    """Text with plain line ends, of at most ``limit`` characters and a note of how many were cut."""
    if not text or not (text := text.replace("\r\n", "\n").strip()):
        return None
    return text if len(text) <= limit else f"{text[:limit]}\n[{len(text) - limit:,} more characters were cut]"
