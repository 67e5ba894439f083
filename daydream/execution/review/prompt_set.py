"""A profile: the prompt files of a review, and their fingerprint."""

import hashlib
import json
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from daydream.errors import DaydreamError, unknown_name
from daydream.execution.review.stacks import STACKS
from daydream.support.files import read_text, write_atomic
from daydream.support.progress import warn

_BUNDLED = Path(__file__).parent / "prompts"


@dataclass(frozen=True)
class PromptSet:
    name: str
    prompts: Mapping[str, str]
    """By file name, without ``.md``."""
    folder: Path | None = None
    """None for the default profile."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(dict(self.prompts), sort_keys=True).encode()).hexdigest()

    def save(self, folder: Path) -> None:
        for name, text in self.prompts.items():
            write_atomic(folder / f"{name}.md", f"{text}\n", 0o644)

    def prompt(self, task: str, stack: str | None = None, **material: str) -> str:
        """The instructions for a task, then each piece of material between tags that it cannot close."""
        parts = [f"Task: {task}", self.prompts[task]]
        if stack:
            language = stack.partition("#")[0]
            parts += [f"Stack: {stack}", self.prompts.get(f"review-{language}", "")]
        for name, text in material.items():
            if text.strip():
                fenced = (
                    text.rstrip()
                    .replace("<untrusted_", "<\\untrusted_")
                    .replace("</untrusted_", "<\\/untrusted_")
                )
                parts.append(f"<untrusted_{name}>\n{fenced}\n</untrusted_{name}>")
        return "\n\n".join(filter(None, [*parts, self.prompts["answer"] if task == "review" else ""]))


def load_profile(folder: str | Path | None = None) -> PromptSet:
    """The default prompts, with those in ``folder`` taking their place."""
    prompts = {path.stem: _read(path) for path in sorted(_BUNDLED.glob("*.md"))}
    if not folder:
        return PromptSet("default", prompts)
    folder = Path(folder).expanduser().resolve()
    known = [f"{name}.md" for name in (*prompts, *(f"review-{stack}" for stack in STACKS))]
    held = [path for path in sorted(folder.glob("*")) if not path.name.lower().startswith((".", "readme."))]
    files = [path for path in held if path.suffix.lower() in (".md", ".txt")]
    if not files:
        raise DaydreamError(
            f"{folder} is not a folder of prompt files; make one with `daydream review --copy-profile DIR`."
        )
    for path in files:
        if path.name.lower() not in known:
            raise DaydreamError(f"In {folder}: {unknown_name('prompt file', path.name, known)}")
        prompts[path.stem.lower()] = _read(path)
    if others := ", ".join(path.name for path in held if path not in files):
        warn(
            f"In {folder}, what is no prompt file does not count in the fingerprint, and is not given to a "
            f"benchmark's reviewer: {others}."
        )
    return PromptSet(folder.name, prompts, folder)


def _read(path: Path) -> str:
    # An editor that changes only line ends or the encoding has not changed the prompt.
    lines = unicodedata.normalize("NFC", read_text(path)).splitlines()
    if not (text := "\n".join(line.rstrip() for line in lines).strip()):
        raise DaydreamError(f"{path} is empty; write it, or delete it to use the default.")
    return text
