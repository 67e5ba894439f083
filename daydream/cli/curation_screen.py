"""``benchmark curate`` on a terminal. Each decision is saved at once, so quitting loses nothing."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import get_args

from pydantic import ValidationError
from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from daydream.cli.curation_prompts import (
    Quit,
    ask,
    ask_finding,
    ask_reason,
    choose,
    place_of,
)
from daydream.errors import DaydreamError
from daydream.evidence.readers.workspace import candidates, defects
from daydream.evidence.readers.workspace.shapes import (
    Candidate,
    Case,
    CaseExclusion,
    CaseReason,
    CommentReason,
    Exclusion,
    Gold,
    Imported,
    Location,
)
from daydream.evidence.readers.workspace.store import Workspace, as_yaml
from daydream.execution.benchmark.gold import case_bundles, curation
from daydream.execution.benchmark.gold.curation import TypedFinding
from daydream.support.terminal import printable
from daydream.support.user_files import first_fault, read_typed
from daydream.support.wording import counted

_AROUND = 6
_DOUBTS = {
    "commit": "It was written on another commit: check that the defect is in this one.",
    "anchor": "It points at a whole file or at removed lines.",
    "length": "It is longer than gold may be, and has been cut.",
}


def _words(gold: Gold) -> Text:
    body = "" if gold.body == gold.title else f"\n\n{gold.body}"
    return Text(printable(gold.title), "bold").append(printable(body), "not bold")


class _Screen:
    """One case."""

    def __init__(self, workspace: Workspace, case: Case, code: case_bundles.Code) -> None:
        self.workspace, self.case, self.code, self.console = workspace, case, code, Console(highlight=False)

    def say(self, text: str, style: str = "") -> None:
        self.console.print(Text(printable(text), style))

    @contextmanager
    def editing(self) -> Iterator[Case]:
        with self.workspace.editing(self.case.case_id) as case:
            yield case
        self.case = case

    def show(self, heading: str, text: RenderableType, location: Location | None) -> None:
        """Words beside their code, or above it on a narrow terminal."""
        parts: list[RenderableType] = [
            Panel(text, title=Text(printable(heading)), title_align="left", border_style="cyan")
        ]
        if location and (lines := self.code.lines("head", location.path)):
            first, last = (
                max(1, location.start_line - _AROUND),
                min(location.end_line, location.start_line + 30) + _AROUND,
            )
            code = Syntax(
                printable("\n".join(line[:400] for line in lines[first - 1 : last])),
                Syntax.guess_lexer(location.path),
                theme="ansi_dark",
                line_numbers=True,
                start_line=first,
                word_wrap=True,
                highlight_lines=set(range(location.start_line, location.end_line + 1)),
            )
            parts.append(
                Panel(code, title=Text(printable(place_of(location))), title_align="left", border_style="dim")
            )
        grid = Table.grid(expand=True)
        for ratio in (2, 3)[: len(parts)]:
            grid.add_column(ratio=ratio)
        grid.add_row(*parts)
        self.console.print(grid if self.console.width >= 100 else Group(*parts))

    def save(self, gold: Gold, replaces: str | None = None) -> None:
        with self.editing() as case:
            kept = [held for held in case.curation.findings if held.finding_id != replaces]
            was_ready, case.curation.findings = case.curation.state == "ready", kept
            curation.add_gold(case, gold, self.code.line_count)
            if was_ready and gold.promoted_from and not replaces:
                # Its snapshot is attested, and this entry has just been.
                case.curation.state, case.curation.snapshot_attested = "ready", True
        self.say("Saved.", "green")

    def edit(self, gold: Gold | None, replaces: str | None = None) -> bool:
        """Edit in the user's editor, or else line by line, until the entry is valid or they give up."""
        fields = {"title": "", "body": "", "severity": None, "location": None, "optional": False}
        fields |= gold.model_dump(include=set(fields)) if gold else {}
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, "finding.yaml")
            draft.write_text(
                "# location: {path: src/app.py, start_line: 12, end_line: 15}\n" + as_yaml(fields), "utf-8"
            )
            while True:
                try:
                    if (
                        editor
                        and subprocess.run(f"{editor} {shlex.quote(str(draft))}", shell=True).returncode
                    ):
                        return False
                    edited = (read_typed(draft, TypedFinding) if editor else ask_finding(fields)).gold()
                    if gold:
                        edited.provenance, edited.promoted_from = gold.provenance, gold.promoted_from
                        edited.fix_commit, edited.noise = gold.fix_commit, gold.noise
                        if edited.location == gold.location:
                            edited.places = gold.places
                        elif edited.location and gold.places:
                            edited.places = [edited.location]
                    self.save(edited, replaces)
                    return True
                except (DaydreamError, ValidationError) as error:
                    self.say(
                        first_fault(error)[1] if isinstance(error, ValidationError) else str(error), "red"
                    )
                    if choose(e="edit again", b="go back") == "b":
                        return False

    def decide(self, gold: Gold, refuse: Callable[[], None], refusal: str, **further: str) -> str:
        """Returns the key that settled it, which may be one of the ``further`` choices."""
        choices = {"a": "accept", "o": "accept as optional", "e": "edit", "x": refusal, "s": "skip"} | further
        while (key := choose(**choices)) not in ("s", *further):
            try:
                if key == "x":
                    refuse()
                elif key != "e":
                    self.save(gold.model_copy(update={"optional": key == "o"}))
                elif not self.edit(gold):
                    continue
                break
            except DaydreamError as error:
                self.say(str(error), "red")
        return key

    def offer_comment(self, candidate: Candidate, imported: Imported, position: str) -> str:
        comment = next(item for item in imported.evidence if item.source_id == candidate.source_id)
        text = Text(printable(candidate.body))
        for reply in imported.evidence:
            if reply.kind == "inline_comment" and reply.reply_to_id == str(comment.database_id):
                text.append(printable(f"\n\n{reply.author.login} replied: {reply.body[:600]}"), "italic")
        notes = {
            "These lines were changed afterwards.": candidate.followed_by_fix,
            "The thread was resolved.": comment.resolved,
            "A bot wrote this: as gold it would flatter that bot.": comment.is_bot,
            _DOUBTS.get(candidate.not_exact_reason or "", ""): candidate.not_exact_reason in _DOUBTS,
        }
        for note in (note for note, applies in notes.items() if applies):
            text.append(f"\n\n{note}", "yellow")
        self.show(
            f"Comment {position}, by {comment.author.login}",
            text,
            candidate.location or candidates.commented_lines(comment),
        )

        def exclude() -> None:
            exclusion = Exclusion(source_id=candidate.source_id, **ask_reason(get_args(CommentReason)))
            with self.editing() as case:
                curation.exclude_comment(case, exclusion)

        rest = "accept all whose lines were changed, and skip the rest"
        return self.decide(curation.as_gold(candidate), exclude, "exclude", f=rest)

    def go_through_comments(self, pull: int) -> None:
        imported = self.workspace.imported(pull)
        waiting = candidates.undecided(self.case.candidates, self.case.curation.settled(), imported)
        for number, candidate in enumerate(waiting, 1):
            if self.offer_comment(candidate, imported, f"{number} of {len(waiting)}") == "f":
                with self.editing() as case:
                    accepted = curation.accept_fixed(case, imported, self.code.line_count)
                self.say(f"Accepted {counted(accepted, 'comment')}.", "green")
                return

    def show_gold(self) -> None:
        """For a case that a program made, where there are no comments to go through."""
        for gold in self.case.curation.findings:
            heading = "Dismissed or ignored" if gold.noise else "Gold"
            heading += f", from the fix {gold.fix_commit[:12]}" if gold.fix_commit else ""
            self.show(heading, _words(gold), gold.location)

    def curate(self, position: str) -> None:
        pull, snapshot = self.case.pull_request, self.case.snapshot
        self.console.rule(Text(printable(f"Case {position}: {self.case.heading}"), "bold"), align="left")
        self.say(f"{self.case.case_id}, {self.case.curation.state}. {pull.html_url or ''}", "dim")
        if snapshot.status != "ready":
            self.say(f"Its code could not be frozen. {(snapshot.error or {}).get('detail', '')}", "yellow")
        if self.case.curation.state == "excluded":
            if choose(i="include it again", s="skip") == "s":
                return
            with self.editing() as case:
                curation.include_case(case)
        if snapshot.status == "ready" and self.case.number:
            self.go_through_comments(self.case.number)
        elif self.case.origin:
            self.show_gold()
        while not self._act():
            pass

    def _act(self) -> bool:
        """Offer the actions on the whole case once. True when the user has finished with it."""
        findings, head = self.case.curation.findings, self.case.snapshot.original_head_sha[:12]
        choices = {"x": "exclude case", "s": "next case"}
        if self.case.snapshot.status == "ready":
            self.say(f"\nGold: {counted(len(findings), 'finding')}", "bold")
            for number, gold in enumerate(findings, 1):
                role = "noise" if gold.noise else "optional" if gold.optional else None
                marks = ", ".join(filter(None, [gold.severity, place_of(gold.location), role]))
                self.say(f"  {number}. {gold.title}{f' ({marks})' if marks else ''}")
            own = {"c": f"clean: there is no defect in {head}"}
            if findings:
                own = {"r": f"ready: this gold is right for {head}", "e": "edit", "d": "delete"}
            choices = own | {"n": "new finding", "v": "view diff"} | choices
        key = choose(**choices)
        if key == "x":
            exclusion = CaseExclusion(**ask_reason(get_args(CaseReason)))
            with self.editing() as case:
                curation.exclude_case(case, exclusion)
        elif key in "rc":
            with self.editing() as case:
                curation.set_gold(case, case.curation.findings, clean=not case.curation.findings)
                curation.mark_ready(case)
            self.say("The case is ready.", "green")
        elif key == "n":
            self.edit(None)
        elif key == "v":
            self.console.print(
                Syntax(
                    printable(self.code.patch("base", "head")[:200_000]),
                    "diff",
                    theme="ansi_dark",
                    word_wrap=True,
                )
            )
        elif key in "ed" and (answer := ask("Which number")).isdecimal() and 0 < int(answer) <= len(findings):
            chosen = findings[int(answer) - 1]
            if key == "e":
                self.edit(chosen, chosen.finding_id)
            else:
                with self.editing() as case:
                    curation.set_gold(case, [gold for gold in case.curation.findings if gold != chosen])
        return key in "rcxs"

    def offer_finding(self, gold: Gold, heading: str) -> None:
        self.console.rule(
            Text(printable(self.case.heading), "bold"),
            align="left",
        )
        for held in self.case.curation.findings:
            self.say(f"  Gold has: {held.title}", "dim")
        self.show(
            heading,
            _words(gold),
            gold.location,
        )

        def mark_seen() -> None:
            with self.editing() as case:
                case.curation.seen_findings.append(defects.finding_id(case.case_id, gold.defect()))

        count = len(self.case.curation.findings)
        self.decide(gold, mark_seen, "not a defect")
        if len(self.case.curation.findings) > count:
            mark_seen()  # reworded as gold or not, it need not be offered again


@contextmanager
def _screen(workspace: Workspace, case_id: str) -> Iterator[_Screen]:
    case = workspace.case(case_id)
    with case_bundles.opened(workspace, case) as code:
        yield _Screen(workspace, case, code)


def _is_waiting(case: Case) -> bool:
    state = case.curation.state
    return state != "excluded" and (state != "ready" or case.curation.automatic)


def curate(workspace: Workspace, case_id: str | None) -> None:
    waiting = [case_id] if case_id else [case.case_id for case in workspace.cases() if _is_waiting(case)]
    if not waiting:
        print("No case is waiting. Open one again with --case ID.")
    with suppress(Quit):
        for number, name in enumerate(waiting, 1):
            with _screen(workspace, name) as screen:
                screen.curate(f"{number} of {len(waiting)}")


def offer_unmatched(workspace: Workspace, case_id: str | None) -> None:
    """Without a terminal the findings are listed, in the form that ``--apply-gold`` takes."""
    from daydream.execution.benchmark.gold.unmatched import possible_gold
    from daydream.sources import load

    cases = [
        case
        for case in workspace.cases()
        if case_id in (None, case.case_id) and case.curation.state != "excluded"
    ]
    offers = possible_gold(load(workspace.root), cases)
    print(f"# {counted(len(offers), 'finding')} matched no gold.")
    with suppress(Quit):
        for number, (name, gold, runs) in enumerate(offers, 1):
            if sys.stdin.isatty():
                with _screen(workspace, name) as screen:
                    screen.offer_finding(
                        gold,
                        f"{number} of {len(offers)}, by {gold.promoted_from}, in {counted(runs, 'run')}",
                    )
            else:
                entry = gold.model_dump(
                    include={"title", "body", "severity", "location", "promoted_from"}, exclude_none=True
                )
                print(f"# {name}, in {counted(runs, 'run')}\n{as_yaml([entry])}", end="")
    if offers:
        print("# To score past runs against new gold: daydream report WORKSPACE --judge model (or offline).")
