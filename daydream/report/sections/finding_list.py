"""Every finding and missed gold entry, to search, sort, filter and save."""

from daydream.report.document import FindingList, Section
from daydream.report.study import Study


def section(study: Study) -> Section | None:
    has_gold = study.ground is not None and study.ground.gold.height > 0
    if not study.evidence.findings.height and not has_gold:
        return None
    return Section("findings-list", "Findings and missed gold" if has_gold else "Findings", [FindingList()])
