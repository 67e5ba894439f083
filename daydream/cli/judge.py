"""``daydream judge``: have a coding agent judge runs, and check how far judges agree."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from daydream.cli import options
from daydream.errors import UsageError
from daydream.support.progress import notice, warn
from daydream.support.wording import counted

if TYPE_CHECKING:
    from daydream.evidence.model import Evidence

_UNNAMED = "unnamed"


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="command", required=True, metavar="SUBCOMMAND")

    def command(name: str, summary: str, work: object) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        added = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        added.set_defaults(work=work)
        return added

    prepare = command("prepare", "write packets for a coding agent to judge", _prepare)
    store = command("store", "check the agent's assessments and keep them", _store)
    agreement = command("agreement", "compare judges with each other and with your own labels", _agreement)
    for reading in (prepare, agreement):
        options.add_sources(reading)
        options.add_period(reading)

    prepare.add_argument(
        "--judge-model", metavar="NAME", help="the agent's model; scores are kept apart by it"
    )
    prepare.add_argument(
        "--job",
        choices=["assess", "match", "classify", "fixes"],
        help="only the dimensions, only matching, the findings' kinds, or whether imported ones were fixed",
    )
    prepare.add_argument("--force", action="store_true", help="have the selected runs judged again")

    store.add_argument("files", nargs="*", metavar="FILE", help="by default, all in tmp/assessments")
    store.add_argument("--file", action="append", default=[], metavar="FILE", help="the same as FILE")
    store.add_argument("--out", metavar="DIR", help="the folder that prepare wrote to (benchmark-report)")

    group = agreement.add_argument_group("judging")
    group.add_argument(
        "--judge", action="append", default=[], metavar="J", help="also put this judge to work"
    )
    group.add_argument(
        "--labels", action="append", default=[], metavar="FILE", help="a table of your own labels"
    )
    group.add_argument("--repeat", type=int, default=0, metavar="N", help="have the model score N runs again")
    options.add_max_cost(group)
    group.add_argument("--sample", type=int, metavar="N", help="write a blind sample to label, and no report")
    group.add_argument("--seed", type=int, default=0, help="draw another sample")
    agreement.add_argument("--share", action="store_true", help="write only numbers and opaque labels")
    for writing in (prepare, store, agreement):
        writing.add_argument("--json", metavar="FILE", help="write the result as JSON; - for standard output")

    prompts = command("prompts", "copy out the rubric and prompts, to edit them", _prompts)
    prompts.add_argument("folder", metavar="DIR", help="then set DAYDREAM_JUDGE_PROMPTS to it")
    prompts.add_argument(
        "--out", metavar="DIR", help="copy the edition that this folder's scores were made by"
    )
    skill = command("skill", "install the review-quality-benchmark skill for Codex and Claude Code", _skill)
    skill.add_argument("folder", nargs="?", default=".", metavar="DIR", help="a project's root, or your home")


def run(arguments: argparse.Namespace) -> int:
    return int(arguments.work(arguments))


def _say(arguments: argparse.Namespace, text: str, value: object) -> None:
    if arguments.json != "-":
        print(text)
    if arguments.json:
        options.emit_json(value, arguments.json)


def _selected(arguments: argparse.Namespace) -> tuple["Evidence", str]:
    """The runs, as a report would select them, and the command for that report."""
    from daydream.report import parameters, study

    given = vars(arguments) | options.loading(arguments)
    given |= {"sources": options.source_paths(arguments), "output_dir": arguments.out, "judge": None}
    settings = parameters.ReportSettings.read(given)
    evidence = study.selected(study.read(settings, options.output_dir(arguments), None), settings)
    if evidence.runs["simulated"].any():
        notice("These runs are simulated.")
    return evidence, parameters.command(settings, "benchmark", {})


def _prepare(arguments: argparse.Namespace) -> int:
    from daydream.judging import agent

    evidence, report = _selected(arguments)
    if (model := (arguments.judge_model or "").strip() or _UNNAMED) == _UNNAMED:
        warn("Without --judge-model, scores from different models cannot be told apart.")
    report += f" --judge {shlex.quote(f'agent:{model}')}"
    if arguments.job in ("classify", "fixes"):
        return _prepare_questions(arguments, evidence, model)
    jobs = (arguments.job,) if arguments.job else agent.JOBS
    path, manifest = agent.prepare(
        evidence, model, arguments.out, jobs=jobs, force=arguments.force, report_command=report
    )
    selected, cached, pending = (
        len(manifest[name]) for name in ("selectedRuns", "cachedRuns", "pendingRuns")
    )
    step = f"Next: {report}"
    if pending:
        store = "daydream judge store" + (f" --out {shlex.quote(arguments.out)}" if arguments.out else "")
        step = (
            f"Answer each batch in {path.parent / 'batches'}, and run: {store}\n"
            f"When nothing is pending, run: {report}"
        )
    tally = f"{counted(selected, 'run')} selected, {cached:,} cached, {counted(pending, 'packet')} pending."
    text = f"{tally}\n{step}"
    _say(arguments, text, {"manifest": str(path), "selected": selected, "cached": cached, "pending": pending})
    return 0


def _prepare_questions(arguments: argparse.Namespace, evidence: "Evidence", model: str) -> int:
    from daydream.judging import classifying, fix_checking
    from daydream.judging.resolve import Options

    job, done = (classifying, "classified") if arguments.job == "classify" else (fix_checking, "checked")
    answers = job.ask_about(evidence, f"agent:{model}", Options(arguments.out, arguments.force))
    cached, pending = len(answers.values), sum(batch["items"] for batch in answers.batches)
    text = f"{counted(cached, 'finding')} {done}, {pending:,} pending."
    _say(arguments, text, {"selected": evidence.runs.height, "cached": cached, "pending": pending})
    return 0


def _store(arguments: argparse.Namespace) -> int:
    from daydream.judging.agent_answers import store

    result = store([Path(name) for name in (*arguments.files, *arguments.file)], arguments.out)
    for sentence in result["rejected"]:
        notice(f"daydream: {sentence}")
    left = "" if result["pending"] is None else f", {result['pending'] or 'nothing'} pending"
    _say(arguments, f"{len(result['stored']):,} stored, {len(result['rejected']):,} rejected{left}.", result)
    return 1 if result["rejected"] else 0


def _agreement(arguments: argparse.Namespace) -> int:
    if arguments.sample is not None:
        return _sample(arguments)
    from daydream.analysis.judges.agreement import agreement
    from daydream.report import notebook_runner

    given = {name: getattr(arguments, name) for name in ("since", "until", "modes", "max_cost", "share")}
    given |= {"sources": options.source_paths(arguments), "output_dir": arguments.out} | options.loading(
        arguments
    )
    own = {
        "judges": ",".join(arguments.judge),
        "labels": ",".join(arguments.labels),
        "repeat": arguments.repeat,
    }
    variables = notebook_runner.run(
        "judges",
        options.typed(given),
        {name: str(value) for name, value in own.items() if value},
    )
    written, found = variables["report"].written, agreement(variables["panel"], variables["pairs"])
    tables = {
        "agreement": found.between,
        "repeatability": found.repeatability,
        "rankings": variables["ranked"].drop("tied_with"),
        "verdicts": variables["verdicts"],
    }
    result = {"report": str(written.path), "judges": found.judges}
    _say(arguments, written.text, result | {name: table.to_dicts() for name, table in tables.items()})
    return 0


def _sample(arguments: argparse.Namespace) -> int:
    from daydream.judging.labelling import write_sample

    if arguments.judge or arguments.labels or arguments.repeat or arguments.share:
        raise UsageError(
            "--sample only writes a table to label; leave out --judge, --labels, --repeat and --share."
        )
    files = [
        str(path)
        for path in write_sample(_selected(arguments)[0], arguments.sample, arguments.out, arguments.seed)
    ]
    flags = shlex.join(word for path in files for word in ("--labels", path))
    text = f"Fill in the empty columns, by the guide beside each table. Then run this again with:\n  {flags}"
    _say(arguments, text, {"sample": files})
    return 0


def _prompts(arguments: argparse.Namespace) -> int:
    from daydream.judging.cache import ScoreCache
    from daydream.judging.model.prompting import ASSESS, BUNDLED, MATCH, OWN_DIMENSIONS, RUBRIC
    from daydream.judging.model.rubric import edition_for, folder_of

    folder = Path(arguments.folder)
    with ScoreCache(arguments.out) as cache:  # unedited copies must keep the scores that it holds
        edition = folder_of(edition_for(cache))
    _copy(
        {
            folder / RUBRIC: edition / RUBRIC,
            folder / ASSESS: edition / ASSESS,
            folder / MATCH: BUNDLED / MATCH,
        }
    )
    print(f"Edit them, or add dimensions of your own in {folder / OWN_DIMENSIONS}.")
    print(f"Then: export DAYDREAM_JUDGE_PROMPTS={shlex.quote(str(folder.resolve()))}")
    return 0


def _skill(arguments: argparse.Namespace) -> int:
    from daydream.support.paths import bundled

    skill = "skills/review-quality-benchmark/SKILL.md"
    _copy(
        {
            Path(arguments.folder, tool, skill): bundled(".agents/skills").parent / skill
            for tool in (".agents", ".claude")
        }
    )
    return 0


def _copy(sources: dict[Path, Path]) -> None:
    """A file that is already there may hold the user's edits, so it stays."""
    from daydream.support.files import write_atomic

    for target, source in sources.items():
        if not target.exists():
            print(f"Wrote {write_atomic(target, source.read_bytes(), mode=0o644)}")
        elif target.read_bytes() == source.read_bytes():
            print(f"{target} is up to date.")
        else:
            print(f"Kept {target}, which differs from the bundled one; delete it to get that.")
