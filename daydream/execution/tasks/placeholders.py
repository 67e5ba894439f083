"""Where the prompt and the manifest's folder go in a shell command."""

import re
import shlex
from pathlib import Path

PROMPT, FOLDER = "{prompt}", "{manifest_dir}"
VARIABLE = re.compile(r"\$\{(\w+)\}")
"""In an ``env`` value, one of the user's own variables."""
_PIECE = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*|\{prompt\}|\{manifest_dir\}""", re.S)
"""An escaped character, a quoted text, a comment, or a placeholder outside all of these."""
_PROMPT_WORDS = (PROMPT, f'"{PROMPT}"', f"'{PROMPT}'")


def buries_prompt(command: str) -> bool:
    """Whether ``{prompt}`` is inside a longer quoted text, which may well be another shell's script."""
    pieces = _PIECE.findall(command)
    return any(PROMPT in piece and piece[0] != "#" and piece not in _PROMPT_WORDS for piece in pieces)


def _places_prompt(command: str) -> bool:
    return any(piece in _PROMPT_WORDS for piece in _PIECE.findall(command))


def loses_prompt(command: str) -> bool:
    """Whether the command ends in a comment, of which the appended prompt would become a part."""
    last = _PIECE.findall(command := command.rstrip())[-1:]
    return not _places_prompt(command) and any(piece[0] == "#" and command.endswith(piece) for piece in last)


def script(command: str, folder: Path, with_prompt: bool) -> str:
    """The prompt is never part of the script: the shell gets it as a parameter and passes it on."""

    def filled(match: re.Match[str]) -> str:
        if with_prompt and match[0] in _PROMPT_WORDS:
            return '"$1"'
        quote = match[0][0] if match[0][0] in "'\"" else ""
        return match[0].replace(FOLDER, f"{quote}{shlex.quote(str(folder))}{quote}")

    text = _PIECE.sub(filled, command)
    if with_prompt and not _places_prompt(command):
        return text.rstrip("; \t\r\n") + ' "$1"'
    return text
