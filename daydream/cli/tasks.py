"""``daydream tasks``: compare coding agents on tasks with hidden tests."""

import argparse
import math
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from daydream.cli.options import emit_json, pairs
from daydream.errors import DaydreamError, UsageError
from daydream.report.text.tables import aligned
from daydream.support.files import MAX_FILE_BYTES, read_text
from daydream.support.progress import notice, warn
from daydream.support.wording import counted, formatted

if TYPE_CHECKING:
    from daydream.execution.tasks.manifest import TaskManifest

_SUMMARIES = {
    "plan": "check the manifest, listing every error, and print the run plan",
    "prepare": "clone, and check out each task without its hidden tests",
    "generate": "write a prompt for each task, arm and run, for use by hand",
    "verify": "score a checkout that was worked on by hand; status 1 unless it passes",
    "run": "plan and generate; with --exec, run the agents on this machine with your rights",
    "matrix": "print each arm's rates and the paired attempts, as JSON",
    "gates": "check the results against thresholds; status 1 when one fails",
    "build-harbor": "write the manifest as a Harbor dataset",
}


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="action", required=True, metavar="SUBCOMMAND")
    sub = {
        name: commands.add_parser(
            name, help=text, description=f"{text[0].upper()}{text[1:]}.", allow_abbrev=False
        )
        for name, text in _SUMMARIES.items()
    }
    for name, command in sub.items():
        command.set_defaults(arms="", agent_command=None)
        if name in ("matrix", "gates"):
            command.add_argument(
                "path", type=Path, metavar="MANIFEST|RESULTS", help="a manifest stands for its newest results"
            )
            command.add_argument(
                "--baseline", metavar="ARM", help="the arm to compare with (raw, or the first)"
            )
            command.add_argument("--candidate", metavar="ARM", help="the arm to judge (the other one)")
        else:
            command.add_argument("path", type=Path, metavar="MANIFEST", help="a JSON file of tasks")
            command.add_argument(
                "--task", action="append", default=[], metavar="ID", help="only this task; may be repeated"
            )
        if name in ("plan", "generate", "run"):
            command.add_argument("--arms", metavar="A,B", help="these arms in place of the manifest's")
        if name in ("plan", "run"):
            command.add_argument("--agent-command", metavar="COMMAND", help="overrides every run's command")
            command.add_argument("--seed", type=int, help="decides the order of attempts (0)")
        if name in ("plan", "matrix", "gates"):
            command.add_argument(
                "--json", metavar="FILE", help="write JSON to a file, or to standard output for -"
            )

    sub["prepare"].add_argument(
        "folder", nargs="?", type=Path, metavar="DIR", help="where to check out (repos/)"
    )
    sub["prepare"].add_argument("--force", action="store_true", help="discard work in existing checkouts")
    verify = sub["verify"].add_argument
    verify("--arm", dest="arms", metavar="ARM", help="the arm that did the work, to save the result")
    verify("--run", type=_positive, metavar="N", help="the run's number (the next one)")
    verify("--checkout", type=Path, metavar="DIR", help="the work, if it is not in repos/ID")
    verify("--output", metavar="FILE", help="what the agent printed, for its claim and telemetry")
    verify("--new", action="store_true", help="start a new results file")
    option = sub["run"].add_argument
    option("--exec", action="store_true", help="run the agents")
    option("--jobs", type=_positive, default=1, metavar="N", help="attempts at once (1)")
    option("--resume", nargs="?", const="", metavar="RESULTS", help="continue the newest results, or these")
    sub["gates"].add_argument(
        "--threshold",
        action="append",
        default=[],
        metavar="GATE=VALUE",
        help="a number, or off; may be repeated",
    )
    sub["build-harbor"].add_argument(
        "--out", type=Path, metavar="DIR", help="the dataset's folder (harbor-tasks/)"
    )
    sub["build-harbor"].add_argument("--base-image", metavar="IMAGE", help="the image for every task")


def run(arguments: argparse.Namespace) -> int:
    if arguments.action in ("matrix", "gates"):
        return _summarize(arguments)
    from daydream.execution.tasks.manifest import read_manifest

    arms = [name.strip() for name in (arguments.arms or "").split(",") if name.strip()]
    whole = read_manifest(arguments.path)
    manifest = whole.narrowed(arguments.task, arms, arguments.agent_command)
    if arguments.action == "verify" and (len(arms) > 1 or not set(arms) <= {a.name for a in whole.arms}):
        raise UsageError(f"Say which arm did the work with {_arm_choices(whole)}.")
    actions = {"plan": _plan, "prepare": _prepare, "generate": _generate, "verify": _verify, "run": _run}
    return actions.get(arguments.action, _build_harbor)(manifest, arguments)


def _arm_choices(manifest: "TaskManifest") -> str:
    return "--arm " + " or ".join(arm.name for arm in manifest.arms)


def _plan(manifest: "TaskManifest", arguments: argparse.Namespace) -> int:
    attempts, warnings = manifest.attempts(arguments.seed or 0), manifest.warnings()
    for message in warnings:
        warn(message)
    if destination := getattr(arguments, "json", None):
        order = [{"id": item.task.id, "arm": item.arm.name, "run": item.run} for item in attempts]
        emit_json({"attempts": order, "warnings": warnings}, destination)
        return 0
    rows = [["task", "language", "difficulty", "commit", "runs", "hidden tests", "time limit"]]
    for task in manifest.tasks:
        language = "/".join(filter(None, [task.language, task.framework])) or "-"
        numbers = [str(task.runs), str(len(task.hidden_tests)), formatted(task.timeout_s, "seconds", "none")]
        rows.append([task.id, language, task.difficulty, task.commit[:12], *numbers])
    print(aligned(rows))
    repositories = counted(len({task.repo for task in manifest.tasks}), "repository", "repositories")
    arms, runs = ", ".join(arm.name for arm in manifest.arms), counted(len(attempts), "run")
    print(f"\n{counted(len(manifest.tasks), 'task')} in {repositories}; arms {arms}; {runs} in all.")
    if all(limits := [attempt.arm.timeout_s for attempt in attempts]):
        print(f"The agents can take up to {formatted(sum(filter(None, limits)), 'seconds')} together.")
    return 0


def _prepare(manifest: "TaskManifest", arguments: argparse.Namespace) -> int:
    from daydream.execution.tasks.running import origins, prepare, repos_folder

    repos, status = (arguments.folder or repos_folder(manifest)).resolve(), 0
    for task, origin in origins(manifest, repos):
        try:
            if isinstance(origin, str):
                raise DaydreamError(origin)
            print(f"{task.id}: {prepare(task, origin, repos, arguments.force)}")
        except DaydreamError as error:
            notice(f"daydream: {task.id}: {error}")
            status = 1
    return status


def _generate(manifest: "TaskManifest", _arguments: argparse.Namespace) -> int:
    from daydream.execution.tasks.running import generate

    paths = generate(manifest)
    print(f"Wrote {len(paths):,} prompts to {paths[0].parent}", flush=True)
    return 0


def _verify(manifest: "TaskManifest", arguments: argparse.Namespace) -> int:
    from daydream.execution.tasks.running import outcome, verify

    if len(manifest.tasks) > 1 and (arguments.checkout or arguments.output):
        raise UsageError("--checkout and --output belong to one task; name it with --task.")
    output = read_text(arguments.output, MAX_FILE_BYTES) if arguments.output else None
    named = len(manifest.arms) == 1
    scored = manifest if named else manifest.narrowed([], ["unnamed"], None)
    results, records = verify(
        scored, arguments.run, arguments.checkout, output, new=arguments.new, save=named
    )
    unsaved = f"Not saved: to add this to the results, say who did the work with {_arm_choices(manifest)}."
    print(*map(outcome, records), f"Results: {results.path}" if named else unsaved, sep="\n")
    return int(not all(record.success for record in records))


def _newest_results(manifest: Path, by_hand: bool | None = None) -> Path:
    from daydream.evidence.readers.omnibench.results import newest_results, results_folder

    if found := newest_results(manifest, by_hand):
        return found
    raise DaydreamError(
        f"{results_folder(manifest)} holds no results of {manifest.name}; make some with "
        f"`daydream tasks run {shlex.quote(str(manifest))} --exec`, or name a results file."
    )


def _run(manifest: "TaskManifest", arguments: argparse.Namespace) -> int:
    from daydream.execution.tasks.running import execute

    resume = None
    if arguments.resume is not None:
        resume = Path(arguments.resume) if arguments.resume else _newest_results(manifest.path, by_hand=False)
        if not resume.is_file():
            raise DaydreamError(f"There is no results file {resume}; check the path.")
    _plan(manifest, arguments)
    _generate(manifest, arguments)
    if not arguments.exec:
        print("Nothing was run. With --exec, the manifest's commands run on this machine with your rights.")
        return 0
    results = execute(manifest, seed=arguments.seed, jobs=arguments.jobs, resume=resume)
    counts = Counter((record.arm, record.success) for record in results.records.values())
    print()
    print(
        aligned(
            [["arm", "passed", "failed", "unscored"]]
            + [
                [arm.name, *(str(counts[arm.name, end]) for end in (True, False, None))]
                for arm in manifest.arms
            ]
        )
    )
    print(f"\nResults: {results.path}")
    print(f"Report:  daydream report --notebook tasks {shlex.quote(str(results.path))}")
    return 0


def _build_harbor(manifest: "TaskManifest", arguments: argparse.Namespace) -> int:
    from daydream.execution.tasks.harbor_dataset import build_dataset

    target = arguments.out or manifest.folder / "harbor-tasks"
    build_dataset(manifest, target, arguments.base_image)
    path, runs = shlex.quote(str(target)), max(task.runs for task in manifest.tasks)
    print(f"Wrote {counted(len(manifest.tasks), 'Harbor task')} to {target}")
    print(f"Check that each fails untouched:  harbor run -p {path} -a nop")
    print(f"Then run each arm:                harbor run -p {path} -a AGENT -m MODEL -k {runs}")
    return 0


def _threshold(name: str, text: str) -> float | None:
    if text.strip().lower() == "off":
        return None
    try:
        number = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise UsageError(f"--threshold {name} takes a number such as 0.1, or off; not {text!r}.")
    return number


def _summarize(arguments: argparse.Namespace) -> int:
    import daydream
    from daydream.analysis import task_readiness, tasks
    from daydream.evidence.readers.omnibench.reader import is_results
    from daydream.execution.tasks.manifest import read_manifest
    from daydream.execution.tasks.matrix_json import matrix
    from daydream.support.wording import listed

    path, manifest = arguments.path, None
    if not path.is_dir() and not is_results(path):
        manifest = read_manifest(path)
        notice(f"Reading {(path := _newest_results(path))}")
    evidence = daydream.load(path)
    for place, message in evidence.problems.select("path", "message").head(10).rows():
        warn(f"{place}: {message}")
    if not (frame := tasks.attempts(evidence)).height:
        raise DaydreamError(f"{path} holds no attempts at tasks; name a results file or a Harbor job.")
    if rerun := tasks.rerun_arms(frame):
        warn(tasks.POOLED.format(arms=listed(rerun)))
    found = tasks.matchups(frame, arguments.baseline, arguments.candidate)
    if len(found) > 1 and ("raw", "omni") not in found:
        raise UsageError(f"Choose among the arms {', '.join(frame['arm'].unique().sort())} with --candidate.")
    # With nothing to compare, the matrix still has its summary, and every paired gate fails.
    alone = (arguments.baseline or "raw", arguments.candidate or frame["arm"].sort()[0])
    baseline, candidate = ("raw", "omni") if ("raw", "omni") in found else found[0] if found else alone
    if arguments.action == "matrix":
        emit_json(matrix(frame, baseline, candidate), arguments.json or "-")
        return 0

    thresholds = dict(manifest.gates if manifest else task_readiness.recorded_thresholds(frame))
    thresholds |= {
        name: _threshold(name, text) for name, text in pairs(arguments.threshold, "--threshold").items()
    }
    gates = task_readiness.gates(frame, baseline, candidate, thresholds)
    ready = bool(gates["passed"].all())
    if arguments.json:
        summary = {"baseline": baseline, "candidate": candidate, "ready": ready, "gates": gates.to_dicts()}
        emit_json(summary, arguments.json)
    if arguments.json != "-":
        print(f"{candidate} against {baseline}\n")
        rows = [["gate", "value", "needs", "count", "result"]]
        for gate in gates.iter_rows(named=True):
            value = "unknown" if gate["value"] is None else f"{gate['value']:.4g}"
            needs = "-" if gate["threshold"] is None else f"{gate['test']} {gate['threshold']:g}"
            rows.append([gate["gate"], value, needs, str(gate["count"]), gate["result"]])
        print(aligned(rows))
        print(f"\nReady: {str(ready).lower()}")
    return int(not ready)
