"""What the user asked of one run of ``daydream review``."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from daydream.execution.review.backends.settings import Backend
from daydream.execution.review.prompt_set import PromptSet

if TYPE_CHECKING:
    from daydream.analysis.advice.rules import Rule


@dataclass(frozen=True)
class Options:
    target: Path
    backend: Backend
    profile: PromptSet
    base: str | None
    branch: str | None
    repo: str | None
    pr_number: int | None
    reviewer: str | None
    """A name in place of the one that the reviewer reports."""
    shallow: bool
    confirm: Callable[[str, Event], bool] | None
    """Asked whether to fix. None stops after the review."""
    test_command: str | None
    cleanup: bool
    findings_out: Path | None
    trajectory: Path | None
    archive: bool
    evaluate: bool
    dump_folder: Path | None
    hub_dataset: str | None
    show: Callable[[str], None]
    """Given the rendered review."""
    rules: "Rule | None" = None

    @property
    def keeps_bundle(self) -> bool:
        """A dump is assembled in the archive, even without ``archive``."""
        return self.archive or self.dump_folder is not None
