"""What every notebook begins and ends with: its parameters and evidence, and the report that it writes."""

import hashlib
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from daydream import __version__
from daydream.analysis.comparing.comparison import two_sides
from daydream.evidence.dated_changes import change_names, with_baselines
from daydream.evidence.model import Evidence
from daydream.report import jupyter, parameters, study
from daydream.report.document import Document, Section
from daydream.report.html import page
from daydream.report.html.run_data import run_data
from daydream.report.parameters import ReportSettings
from daydream.report.sections import header, limits, run_list
from daydream.report.sharing import Aliases
from daydream.report.side_names import SideNames, choose_sides
from daydream.report.study import Study
from daydream.report.text import summary
from daydream.support.files import write_atomic
from daydream.support.paths import output_folder
from daydream.support.wording import counted, day


@dataclass(frozen=True)
class Written:
    """A report that is on disk."""

    path: Path
    json: dict[str, Any]
    text: str
    """The answer and where the files are, for a terminal."""

    def __repr__(self) -> str:
        return self.text


class Report:
    """Collects a notebook's sections. Make it before the notebook assigns any variable of its own."""

    def __init__(self, name: str, title: str, namespace: Mapping[str, Any]) -> None:
        self.name, self.title = name, title
        self._own = parameters.own_values(namespace)
        self._notebook = namespace.get(parameters.NOTEBOOK, name)
        self.settings = ReportSettings.read(namespace)
        self._sections: dict[str, Section] = {}
        self.written: Written | None = None
        self._aliases = Aliases({}, {}, {})
        self._private = pl.DataFrame()

    def evidence(
        self,
        *,
        judged: bool = False,
        baseline: bool = False,
        select: bool = True,
        default: str | Path | None = None,
        narrow: Callable[[Evidence], Evidence] | None = None,
        keep: Iterable[str] = (),
        private: bool = False,
    ) -> Evidence:
        """Load and select the runs. For a shared report they come back with opaque labels and no text.

        ``judged`` assesses and matches them, and ``baseline`` keeps the era before them in ``study.history``.
        ``default`` is the source when none is given, and ``narrow`` picks runs before any is judged.
        ``keep`` names the user's own columns that a shared report needs. With ``private`` the texts stay,
        and the notebook must itself set a ``study`` that is safe to share.
        """
        settings, folder = self.settings, output_folder(self.settings.output_dir)
        loaded = study.read(settings, folder, Path(default) if default else None)
        loaded = with_baselines(loaded, settings.changes) if baseline else loaded
        evidence = study.selected(loaded, settings) if select else loaded
        evidence = study.narrowed(evidence, narrow(evidence)) if narrow else evidence
        self._private = evidence.runs
        chosen = Study(evidence, evidence, settings.judge, settings.counting)
        if judged:
            chosen = study.judge_study(evidence, loaded if baseline else None, settings, folder)
        if settings.share and not private:
            chosen, self._aliases = study.shared(chosen, keep, change_names(settings.changes), folder)
        self.study = chosen
        return chosen.evidence

    def column(self, name: str) -> str:
        """What a column or a metric that the user named is called in the evidence."""
        return self._aliases.column(name)

    def sides(self, by: Any, baseline: Any, candidate: Any, metrics: Iterable[str] = ()) -> SideNames:
        """Load and judge the runs of two sides, and say what the sides are called in that evidence."""
        chosen = []

        def narrow(evidence: Evidence) -> Evidence:
            chosen.append(choose_sides(evidence.runs, by, baseline, candidate))
            return two_sides(evidence, *chosen[0])[0]

        self.evidence(judged=True, narrow=narrow, keep=[str(by), *metrics])
        column, *values = chosen[0]
        return SideNames(self.column(column), *(self._aliases.value(column, value) for value in values))

    def add(self, section: Section | None, first: bool = False) -> None:
        """Put a section at the end of the report, or ``first``, and in a notebook show it."""
        if section is None:
            return
        # By key, so that a cell that is run again replaces its section.
        added = {section.key: section}
        self._sections = (added if first else {}) | self._sections | added
        if jupyter.kernel():
            jupyter.show(section, self.study.evidence.runs, self.study.strips)

    def write(self) -> Written:
        """Add the runs and the limits, and write the page with its Markdown summary."""
        settings = self.settings
        command = parameters.command(settings, self.name if settings.share else self._notebook, self._own)
        self.add(run_list.section(self.study))
        self.add(limits.section(self.study, command, settings.share, wide=self.name == "benchmark"))
        holds = "It holds only numbers and opaque labels." if settings.share else limits.HOLDS
        document = Document(
            title=self.title,
            facts=header.facts(self.study),
            notices=header.notices(self.study, settings.share),
            sections=list(self._sections.values()),
            footer=f"Made by Daydream {__version__} on {day(datetime.now(UTC))}. Times are UTC. {holds}",
        )
        html = page.render(
            document,
            run_data(self.study.evidence, self.study.ground, self.study.strips),
            output_folder(settings.output_dir, "tmp"),
        )
        path = output_folder(settings.output_dir, "reports").resolve() / f"{self._stem()}.html"
        write_atomic(path, html)
        beside = write_atomic(path.with_suffix(".md"), summary.markdown(document))
        counts = self._counts()
        tally = (
            f"{counted(counts['selected'], 'run')} selected, {counts['excluded']:,} left out, "
            f"{counted(counts['problems'], 'problem')}."
        )
        self.written = Written(
            path,
            {"report": str(path), "summary": str(beside), **counts},
            f"{summary.headlines(document)}{tally}\nSummary: {beside}\nReport:  {path}",
        )
        return self.written

    def _stem(self) -> str:
        """The same command gives the same name, and another one does not overwrite it."""
        times = self.study.evidence.runs["started_at"].drop_nulls().sort()
        period = [f"{times[0]:%Y-%m-%d}--{times[-1]:%Y-%m-%d}"] if len(times) else []
        private = parameters.command(self.settings.unshared(), self._notebook, self._own)
        ids = self._private["run_id"].sort()
        mark = hashlib.sha256(shlex.join([private, *ids.head(1), *ids.tail(1)]).encode(errors="replace"))
        return "-".join(
            [self.name, *period, mark.hexdigest()[:6], *(["shared"] if self.settings.share else [])]
        )

    def _counts(self) -> dict[str, int]:
        evidence = self.study.evidence
        judgments = evidence.judgments.filter(job="assess", state="scored")
        return {
            "selected": evidence.runs.height,
            "excluded": evidence.excluded.height,
            "assessed": judgments.filter(~pl.col("reused"))["run_id"].n_unique(),
            "cached": judgments.filter("reused")["run_id"].n_unique(),
            "unscored": header.unscored(self.study),
            "problems": evidence.problems.height,
        }
