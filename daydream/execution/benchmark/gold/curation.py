"""Edits to a case's gold, and the file that ``curate --apply-gold`` reads."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence import vocabulary
from daydream.evidence.readers.workspace import candidates, defects
from daydream.evidence.readers.workspace.shapes import (
    MAX_GOLD,
    Candidate,
    Case,
    CaseExclusion,
    CaseReason,
    CommentReason,
    Exclusion,
    Gold,
    Imported,
    Location,
    Provenance,
    Severity,
)
from daydream.evidence.readers.workspace.stored import Sha
from daydream.support.files import read_text
from daydream.support.progress import warn
from daydream.support.user_files import Typed, line_of, read_typed

LineCount = Callable[[str], int | None]
"""How many lines a file has at the case's head; None when there is no such file."""

_CUT_AT_HASH = re.compile(r"""\s*(?:- +)?(?:title|body|note): +[^\s"'|>#][^#]*\s(#\S+)""")


class _Refusal(DaydreamError):
    """A fault in one field of an entry, so that a file's error can name that field's line."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def _severity(spelling: Any) -> Any:
    level = vocabulary.severity(spelling)
    return "high" if level == "critical" else level or spelling or None


_Derived = Annotated[Any, Field(exclude=True)]
"""Accepted, so that a block can be pasted from a case file, and worked out afresh."""


class TypedLocation(Typed):
    path: str
    start_line: PositiveInt
    end_line: PositiveInt | None = None


class TypedFinding(Typed):
    title: str
    body: str
    severity: Annotated[Severity | None, BeforeValidator(_severity)] = None
    location: TypedLocation | None = None
    source_ids: list[str] = Field(default_factory=list)
    optional: bool = False
    promoted_from: str | None = None
    places: list[Location] = Field(default_factory=list)
    fix_commit: Sha | None = None
    noise: bool = False
    finding_id: _Derived = None
    provenance: _Derived = None

    @model_validator(mode="after")
    def _valid(self) -> Self:
        if self.location:
            self.location.end_line = self.location.end_line or self.location.start_line
        place = {name: getattr(self.location, name, None) for name in Location.model_fields}
        if cause := defects.fault({"title": self.title, "body": self.body, "severity": None, **place}):
            raise ValueError(cause)
        return self

    def gold(self) -> Gold:
        fields = self.model_dump(exclude={"source_ids"})
        return Gold(**fields, provenance=Provenance(source_ids=self.source_ids))


class _Reasoned(Typed):
    reason: str
    note: str | None = None

    @model_validator(mode="after")
    def _explained(self) -> Self:
        if (self.reason == "other") != bool(self.note):
            raise ValueError("the reason `other` needs a `note`, and no other reason takes one")
        return self


class TypedExclusion(_Reasoned):
    source_id: str
    reason: CommentReason


class TypedCaseExclusion(_Reasoned):
    reason: CaseReason


class GoldFile(Typed):
    findings: Annotated[list[TypedFinding], Field(default_factory=list, max_length=MAX_GOLD)]
    exclusions: list[TypedExclusion] = Field(default_factory=list)
    case_exclusion: TypedCaseExclusion | None = None
    clean: bool = False
    complete: bool | None = None
    automatic: _Derived = None
    confirmed_by: _Derived = None
    seen_findings: _Derived = None
    state: _Derived = None
    snapshot_attested: _Derived = None
    clean_attested: _Derived = None
    gold_status: _Derived = None
    gold_mode: _Derived = None


def add_gold(case: Case, gold: Gold, line_count: LineCount) -> None:
    """Add an entry, with its id and provenance worked out. The case becomes a draft."""
    _check_editable(case)
    if place := gold.location:
        if (lines := line_count(place.path)) is None:
            raise _Refusal(
                "location", f"There is no file {place.path!r} at this case's head; check the path."
            )
        if place.end_line > lines:
            raise _Refusal("location", f"{place.path} has only {lines} lines at this case's head.")
    sources = [_candidate(case, source_id) for source_id in gold.provenance.source_ids]
    same = [
        (item.title, item.body, item.location) == (gold.title, gold.body, gold.location) for item in sources
    ]
    gold.provenance.kind = "historical" if same == [True] else "edited" if sources else "authored"
    gold.finding_id = defects.finding_id(case.case_id, gold.defect())
    if any(
        defects.content(held.defect()) == defects.content(gold.defect()) for held in case.curation.findings
    ):
        raise DaydreamError("The gold has this very finding already; keep one.")
    if len(case.curation.findings) >= MAX_GOLD:
        raise DaydreamError(f"A case holds at most {MAX_GOLD} gold findings; remove one first.")
    used = gold.provenance.source_ids
    case.curation.exclusions = [item for item in case.curation.exclusions if item.source_id not in used]
    set_gold(case, [*case.curation.findings, gold])


def set_gold(case: Case, findings: list[Gold], *, clean: bool = False) -> None:
    """Replace the gold with checked entries. What was attested no longer holds."""
    _check_editable(case)
    curation, kinds = case.curation, {gold.provenance.kind == "authored" for gold in findings}
    curation.findings, curation.clean_attested = findings, clean
    curation.state, curation.snapshot_attested = "draft", False
    curation.gold_status = "findings" if findings else "clean" if clean else None
    mode = "mixed" if len(kinds) == 2 else "authored" if True in kinds else "historical"
    curation.gold_mode = mode if findings else curation.gold_status


def exclude_comment(case: Case, exclusion: Exclusion) -> None:
    _candidate(case, exclusion.source_id)
    others = [item for item in case.curation.exclusions if item.source_id != exclusion.source_id]
    case.curation.exclusions = [*others, exclusion]


def exclude_case(case: Case, exclusion: CaseExclusion) -> None:
    case.curation.state, case.curation.snapshot_attested = "excluded", False
    case.curation.case_exclusion = exclusion


def include_case(case: Case) -> None:
    case.curation.state = "draft" if case.snapshot.status == "ready" else "unreplayable"
    case.curation.case_exclusion = None


def mark_ready(case: Case) -> None:
    _check_editable(case)
    if not case.curation.findings and not case.curation.clean_attested:
        raise DaydreamError(
            f"{case.case_id} cannot be ready without gold; list its findings, or say `clean: true` if the "
            "change has no defect, or keep it a draft with --draft."
        )
    if case.curation.clean_attested or not case.origin or case.origin.kind == "manual":
        case.curation.complete = True
    case.curation.state, case.curation.snapshot_attested, case.curation.automatic = "ready", True, False


def apply_gold(case: Case, path: Path, line_count: LineCount, *, draft: bool) -> None:
    """Replace a case's gold with a file's, and make the case ready unless ``draft``."""
    given = read_typed(path, GoldFile)
    for line, text in enumerate(read_text(path).split("\n"), 1):
        if cut := _CUT_AT_HASH.match(text):
            warn(f"{path}, line {line}: from {cut[1]!r} on it is a comment; to keep it, quote the text.")
    if given.clean and given.findings:
        raise DaydreamError(f"{path}, line {line_of(path, 'clean')}: a clean case has no findings; keep one.")
    if not given.case_exclusion or given.findings or given.clean:
        set_gold(case, [], clean=given.clean)
    for key, entries in (("findings", given.findings), ("exclusions", given.exclusions)):
        for index, entry in enumerate(entries):
            try:
                if isinstance(entry, TypedFinding):
                    add_gold(case, entry.gold(), line_count)
                else:
                    exclude_comment(case, Exclusion.model_validate(entry.model_dump()))
            except DaydreamError as error:
                field = error.field if isinstance(error, _Refusal) else "title"
                raise DaydreamError(f"{path}, line {line_of(path, key, index, field)}: {error}") from None
    if given.case_exclusion:
        exclude_case(case, CaseExclusion(**given.case_exclusion.model_dump()))
    elif not draft:
        mark_ready(case)
    if given.complete is not None:
        case.curation.complete = given.complete or given.clean


def as_gold(candidate: Candidate) -> Gold:
    """A comment as it would stand in the gold. It is checked when it is added."""
    said = {name: getattr(candidate, name) for name in ("title", "body", "severity", "location")}
    return Gold.model_construct(**said, provenance=Provenance(source_ids=[candidate.source_id]))


def accept_fixed(case: Case, imported: Imported, line_count: LineCount) -> int:
    """Add people's undecided comments on this commit whose lines were then changed, and say how many."""
    by_bots = {comment.source_id for comment in imported.evidence if comment.is_bot}
    before = len(case.curation.findings)
    for candidate in candidates.undecided(case.candidates, case.curation.settled(), imported):
        if candidate.followed_by_fix and candidate.exact_acceptable and candidate.source_id not in by_bots:
            try:
                add_gold(case, as_gold(candidate), line_count)
            except DaydreamError as error:
                warn(f"{case.case_id}: {candidate.title!r} was not accepted. {error}")
    return len(case.curation.findings) - before


def _candidate(case: Case, source_id: str) -> Candidate:
    candidates = {candidate.source_id: candidate for candidate in case.candidates}
    if source_id not in candidates:
        raise _Refusal("source_ids", str(unknown_name("comment", source_id, candidates)))
    return candidates[source_id]


def _check_editable(case: Case) -> None:
    if case.curation.state == "excluded":
        raise DaydreamError(f"{case.case_id} is excluded; bring it back first with `curate --case`.")
    if case.snapshot.status != "ready":
        raise DaydreamError(f"{case.case_id} has no snapshot, so it takes no gold; exclude the case.")
