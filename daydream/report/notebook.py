"""What every notebook begins and ends with: its parameters and evidence, and the report that it writes."""

import hashlib
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from daydream import __version__
from daydream.analysis import slices
from daydream.analysis.comparing.comparison import two_sides
from daydream.analysis.history.change_verdicts import change_table
from daydream.analysis.labels import find_value
from daydream.errors import DaydreamError
from daydream.evidence.dated_changes import change_names, with_baselines, with_changes
from daydream.evidence.model import Evidence
from daydream.report import invocation, jupyter, parameters, study
from daydream.report.document import Document, Section
from daydream.report.html import page, sampling
from daydream.report.html.run_data import run_data
from daydream.report.parameters import ReportSettings
from daydream.report.sections import finding_list, header, limits, run_list
from daydream.report.sharing import Aliases
from daydream.report.side_names import SideNames, choose_sides
from daydream.report.study import Study
from daydream.report.text import summary
from daydream.support.dates import Moment
from daydream.support.files import write_atomic
from daydream.support.paths import output_folder
from daydream.support.wording import counted, day

_UNTITLED = "Further analysis"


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
    """Collects sections, and writes them as one offline HTML page with a Markdown summary.

    It also reads, selects and judges the runs that it is about, so that a shared report can be given opaque
    labels before any cell sees them. A report of only your own frames needs no sources.

    Args:
        name: A short name, which begins the file's name.
        title: The page's title. By default it is the name.
        namespace: For notebooks written against the first release, which pass ``globals()`` here.
        evidence: Evidence that you have loaded or edited, in place of ``sources``.
        sources: Paths or frames, as for ``daydream.load``. By default ``data/``, or else the sample.
        since, until, modes: Which runs to keep, as for ``Evidence.select``.
        where: A slice of the runs: ``"tenant=shop"``, a list of those, or a mapping from columns to values.
        judge: ``offline``, ``model``, ``cascade``, ``agent``, or a judge that is recorded with the runs.
        counting: ``one-to-one`` or ``published``, as for ``daydream.leaderboard``.
        share: Give the runs opaque labels and drop their texts, for a page that can leave your team.
        output_dir: The folder for reports and caches. By default it is ``benchmark-report``.
        logs, columns, changes, scheduler: How to read the sources, as for ``daydream.load``.
        force: Judge the selected runs again, cached or not.
        max_cost: The US dollars that a model judge may spend.

    Example:
        >>> import plotly.express as px
        >>> from daydream.report import Report
        >>> report = Report("spend", "What do reviews cost?", sources="data/sample", since="2026-08-15")
        >>> spend = report.evidence().sql("select model, sum(cost_usd) as spend_usd from runs group by all")
        >>> report.add([spend, px.bar(spend, x="model", y="spend_usd")], title="Spend by model")
        >>> report.write().path.suffix
        '.html'
    """

    def __init__(
        self,
        name: str,
        title: str | None = None,
        namespace: Mapping[str, Any] | None = None,
        *,
        evidence: Evidence | None = None,
        sources: Any = None,
        since: Moment = None,
        until: Moment = None,
        modes: str | Iterable[str] | None = None,
        where: Any = None,
        judge: str | None = None,
        counting: str | None = None,
        share: bool = False,
        output_dir: str | Path | None = None,
        logs: str | Path | None = None,
        columns: Mapping[str, str] | None = None,
        changes: str | Path | pl.DataFrame | None = None,
        force: bool = False,
        max_cost: float | None = None,
        scheduler: str | None = None,
    ) -> None:
        arguments = {
            "sources": sources,
            "since": since,
            "until": until,
            "modes": modes,
            "where": where,
            "judge": judge,
            "counting": counting,
            "share": share or None,
            "output_dir": output_dir,
            "logs": logs,
            "columns": columns,
            "changes": changes,
            "force": force or None,
            "max_cost": max_cost,
            "scheduler": scheduler,
        }
        if not isinstance(name, str) or not isinstance(title, str | None):
            raise DaydreamError(
                "A report begins with its name and title, as texts; give evidence as evidence=."
            )
        if evidence is not None and (sources is not None or not isinstance(evidence, Evidence)):
            raise DaydreamError("Give a report either sources, or as evidence= the result of daydream.load.")
        invoked = invocation.current(namespace)
        # What the user typed for these holds even in a notebook that does not pass them on.
        typed = {key: value for key, value in invoked.given.items() if key in (*parameters.READING, "share")}
        passed = {key: value for key, value in arguments.items() if value is not None}
        self.settings = ReportSettings.read({**typed, **(namespace or {}), **passed})
        self.name, self.title = name, title or name
        self.written: Written | None = None
        self._given, self._notebook = evidence, invoked.notebook or name
        self._own = parameters.own_values(invoked.given)
        self._study: Study | None = None
        self._sections: dict[str, Section] = {}
        self._aliases = Aliases({}, {}, {})
        self._private = Evidence().runs

    @property
    def study(self) -> Study:
        """What the sections know about the runs. Sources that were named are read when it is first used."""
        if self._study is None and self.settings.share:
            raise DaydreamError(
                "A shared report is safe only when its frames come from `report.evidence()`; call that first."
            )
        if self._study is None and (self._given is not None or self.settings.sources):
            self.evidence()
        return self._study or Study(Evidence(), Evidence(), None, self.settings.counting)

    @study.setter
    def study(self, study: Study) -> None:
        self._study = study

    @property
    def history(self) -> Evidence:
        """The report's runs, with the earlier ones that ``evidence(baseline=True)`` kept as a baseline."""
        return self.study.history

    @property
    def since(self) -> datetime | None:
        """The start of the report's period."""
        return self.study.since

    @property
    def judge(self) -> str | None:
        """The judge that was asked for, as it is called in the report's evidence."""
        return self.study.judge

    @property
    def assessor(self) -> str | None:
        """The judge whose scores of the seven dimensions the report uses."""
        return self.study.assessor

    @property
    def matcher(self) -> str | None:
        """The judge whose matches to gold the report uses."""
        return self.study.ground.judge if self.study.ground else None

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
        other_eras: bool = False,
    ) -> Evidence:
        """Load and select the report's runs.

        Args:
            judged: Also assess them, and match their findings to gold.
            baseline: Keep the era before them in ``history``. No judge is paid for it.
            select: Apply the period and modes, and leave out chatter and unfinished reviews.
            default: The source to read when none is given.
            narrow: A function from evidence to evidence, which picks or edits runs before any is judged.
            keep: Columns of your own that a shared report needs.
            private: Return the texts even for a shared report. The notebook must then make the report's
                ``study`` safe to share itself.
            other_eras: Keep the reviews that ``narrow`` left out in ``history``. They are not judged.

        Returns:
            The evidence. For a shared report it has opaque labels and no text, so that whatever a cell
            computes from it is safe to share.

        Example:
            >>> from daydream.report import Report
            >>> report = Report("shop", sources="data/sample")
            >>> evidence = report.evidence(narrow=lambda every_run: every_run.select(tenant="shop"))
            >>> evidence.runs["tenant"].unique().to_list()
            ['shop']
        """
        settings, folder = self.settings, output_folder(self.settings.output_dir)
        if self._given is None:
            loaded = study.read(settings, folder, Path(default) if default else None)
        else:
            loaded = with_changes(self._given, settings.changes)
        loaded = with_baselines(loaded, settings.changes) if baseline else loaded
        loaded = slices.sliced(loaded, settings.where)
        selection = study.selected(loaded, settings) if select else loaded
        evidence = study.narrowed(selection, narrow(selection)) if narrow else selection
        self._private = evidence.runs
        chosen = Study(evidence, evidence, settings.judge, settings.counting)
        if judged:
            chosen = study.judge_study(evidence, loaded if baseline else None, settings, folder)
        if other_eras:
            chosen = study.with_other_eras(chosen, selection)
        if settings.share and not private:
            chosen, self._aliases = study.shared(chosen, keep, change_names(settings.changes), folder)
        self.study = chosen
        return chosen.evidence

    def column(self, name: str) -> str:
        """What a column or metric of your own is called in the report's evidence.

        Args:
            name: Its name in your sources.

        Returns:
            The same name, or in a shared report its opaque one.

        Example:
            >>> from daydream.report import Report
            >>> Report("mine").column("team")
            'team'
        """
        return self._aliases.column(name)

    def columns(self, names: str | Iterable[str] | None) -> list[str]:
        """``column`` for several names, as a notebook's parameter gives them.

        Args:
            names: A list, a text with commas between the names, or None.

        Returns:
            What each is called in the report's evidence.

        Example:
            >>> from daydream.report import Report
            >>> Report("mine").columns("team, cost_usd")
            ['team', 'cost_usd']
        """
        return [self.column(name) for name in parameters.as_names(names)]

    def label(self, column: str, value: str) -> str:
        """What a value of a column of ``runs``, such as a reviewer, is called in the report's evidence.

        Args:
            column: The column.
            value: The value in your sources.

        Returns:
            The same value, or in a shared report its opaque label.

        Example:
            >>> from daydream.report import Report
            >>> Report("mine").label("reviewer", "house-bot")
            'house-bot'
        """
        if not self.settings.share:
            return value
        return str(self._aliases.value(column, find_value(self._private, column, value)))

    def sides(self, by: Any, baseline: Any, candidate: Any, metrics: Iterable[Any] = ()) -> SideNames:
        """Load and judge only the runs of two sides, in place of ``evidence``.

        ``history`` then holds them, and the other eras from which a comparison learns ordinary movement.

        Args:
            by: The column of ``runs`` that tells the sides apart. With None, that of the newest change.
            baseline, candidate: Its value on each side. With None, those of the newest change.
            metrics: Metrics of your own that a shared report needs. Each entry is as for ``columns``.

        Returns:
            ``by``, ``baseline`` and ``candidate``, as they are called in the report's evidence.

        Example:
            >>> from daydream.report import Report
            >>> tuple(Report("mine", sources="data/sample").sides("prompt", "a1b2", "c3d4"))
            ('prompt', 'a1b2', 'c3d4')
        """
        chosen = []

        def narrow(evidence: Evidence) -> Evidence:
            chosen.append(choose_sides(evidence.runs, by, baseline, candidate))
            return two_sides(evidence, *chosen[0])[0]

        own = [name for entry in metrics for name in parameters.as_names(entry)]
        self.evidence(judged=True, narrow=narrow, keep=[str(by), *own], other_eras=True)
        column, *values = chosen[0]
        return SideNames(self.column(column), *(self._aliases.value(column, value) for value in values))

    def add(self, section: Any, first: bool = False, *, title: str | None = None) -> None:
        """Put something at the end of the report, and in a notebook show it.

        Args:
            section: A ``Section``, or what one holds: a Polars frame, a plotly figure, Markdown, a block,
                or a list of these. None adds nothing, and anything else raises ``DaydreamError``.
            first: Put it at the start of the report.
            title: The heading of the section that is made for such content. Running the cell again then
                replaces that section. Content without a title is gathered under "Further analysis".

        Returns:
            Nothing.

        Example:
            >>> from daydream.report import Report
            >>> report = Report("notes")
            >>> report.add(["Runs by **team**:", pl.DataFrame({"team": ["web"], "runs": [3]})], title="Teams")
            >>> "<strong>team</strong>" in report.write().path.read_text()
            True
        """
        if section is None:
            return
        if isinstance(section, Section):
            shown = whole = replace(section, title=title or section.title)
        else:
            shown = whole = Section(f"own-{_slug(title or _UNTITLED)}", title or _UNTITLED, section)
            if not title and whole.key in self._sections:
                whole = replace(whole, blocks=[*self._sections[whole.key].blocks, *whole.blocks])
        # By key, so that a cell that is run again replaces its section.
        added = {whole.key: whole}
        self._sections = (added if first else {}) | self._sections | added
        if jupyter.kernel():
            jupyter.show(shown, self.study.evidence.runs, self.study.strips)

    def write(self) -> Written:
        """Write the page and its Markdown summary, ending with the findings, the runs and the limits.

        Returns:
            What was written. Its ``path`` is the page, in the ``reports`` folder of ``output_dir``.

        Example:
            >>> from daydream.report import Report
            >>> Report("runs", sources="data/sample").write().path.parent.name
            'reports'
        """
        settings, study = self.settings, self.study
        command = parameters.command(settings, self.name if settings.share else self._notebook, self._own)
        sections = list(self._sections.values())
        if study.evidence.runs.height:
            closing = [
                finding_list.section(study),
                run_list.section(study),
                limits.section(study, command, settings.share, wide=self.name == "benchmark"),
            ]
            sections = list((self._sections | {part.key: part for part in closing if part}).values())
        if not sections:
            raise DaydreamError("The report is empty; give it sources, or add something to it.")
        holds = "It holds only numbers and opaque labels." if settings.share else limits.HOLDS
        document = Document(
            title=self.title,
            facts=[*header.facts(study), *header.slice_named(settings)],
            notices=header.notices(study, settings.share),
            sections=sections,
            footer=f"Made by Daydream {__version__} on {day(datetime.now(UTC))}. Times are UTC. {holds}",
            command=None if settings.share or self._given is not None else command,
        )
        data = run_data(study.evidence, study.ground, study.strips, sampling.named_runs(document))
        html = page.render(document, data, output_folder(settings.output_dir, "tmp"))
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
            {"report": str(path), "summary": str(beside), **counts, "changes": self._changes()},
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
            [_slug(self.name), *period, mark.hexdigest()[:6], *(["shared"] if self.settings.share else [])]
        )

    def _changes(self) -> list[dict[str, Any]]:
        table = change_table(self.study.changes)
        return table.with_columns(pl.col("at").dt.to_string("%Y-%m-%dT%H:%M:%SZ")).to_dicts()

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


def _slug(text: str) -> str:
    """The text as part of a file's name or of an anchor."""
    return re.sub(r"\W+", "-", text).strip("-") or "report"
