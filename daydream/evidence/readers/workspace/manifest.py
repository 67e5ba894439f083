"""The schema of ``benchmark.yaml``: the repository, the hosts that are allowed, and the list of cases."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PositiveInt

from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace.stored import CaseId, InnerPath, Stored, Versioned


def host_name(text: str) -> str:
    """The host alone, from a name or an address."""
    host = re.sub(r"^(?:[a-z][a-z0-9+.-]*://)?(?:[^/@]*@)?|(?::\d*)?(?:[/?#].*)?$", "", text.strip().lower())
    if not re.fullmatch(r"[a-z0-9_-]+(\.[a-z0-9_-]+)+", host):
        raise DaydreamError(
            f"{host!r} is not a host to allow; name one in full, such as openrouter.ai or 127.0.0.1, "
            "without wildcards."
        )
    return host


Host = Annotated[str, AfterValidator(host_name)]


class Origin(Stored):
    provider: Literal["github", "git"] = "github"
    """``git`` for a workspace that was made from commits on this machine."""
    hostname: str = "github.com"
    repository: Annotated[str, Field(pattern=r"^[\w.-]+(/[\w.-]+)*$")]
    repository_id: str | None = None
    visibility: Literal["unresolved", "public", "private"] = "unresolved"


class Privacy(Stored):
    classification: str = "confidential"
    reviewer_data: str = "source_snapshot"
    reviewer_allowed_hosts: list[Host] = Field(default_factory=list)
    judge_data: str = "finding_text_and_location_only"
    judge_allowed_hosts: list[Host] = Field(default_factory=list)
    archive: str = "disabled"
    uploads: str = "disabled"


class PullEntry(Stored):
    number: PositiveInt
    import_state: Literal["pending", "fetched", "fetch_failed"] = "pending"
    import_file: InnerPath | None = None
    import_sha256: str | None = None
    error: dict[str, Any] | None = None
    latest_error: dict[str, Any] | None = None
    requested_heads: list[str] = Field(default_factory=list)
    case_ids: list[CaseId] = Field(default_factory=list)


class CaseEntry(Stored):
    case_id: CaseId
    pr_number: PositiveInt | None = None
    case_file: InnerPath


class WorkspaceManifest(Versioned):
    VERSION = 2
    benchmark_id: str
    created_at: str
    source: Origin
    privacy: Privacy
    pull_requests: list[PullEntry] = Field(default_factory=list)
    cases: list[CaseEntry] = Field(default_factory=list)

    def version_needed(self) -> int:
        """Version 1, which the original Daydream reads too, holds only pull requests and needs both lists."""
        is_plain = (
            self.source.provider == "github"
            and all(entry.pr_number for entry in self.cases)
            and self.privacy.reviewer_allowed_hosts
            and self.privacy.judge_allowed_hosts
        )
        return 1 if is_plain else self.VERSION
