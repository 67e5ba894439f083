"""A seeded, simulated history with planted effects. ``python -m daydream.simulate DIR`` writes the sample.

Only text and recorded facts are simulated; scores come from that text like any other's. Planted:

- On day 14 prompt ``c3d4`` replaces ``a1b2``, and developers act on far more findings. Reviews are also
  more often plainly worded, and cost more.
- On day 28 release 1.5.0 changes nothing, but work moves to the repositories whose reviews read best and
  are heeded most.
- Four reviewers of different skill review the same cases, which have gold.
- Of two set-ups of a coding agent, ``omni`` solves more tasks than ``raw`` and costs more.
"""

import json
import random
import sys
import tomllib
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from daydream.evidence.vocabulary import RECORDED
from daydream.support.dates import parse_time, to_second
from daydream.support.files import write_atomic

START = datetime(2026, 8, 1, tzinfo=UTC)
DAYS, PROMPT_DAY, RELEASE_DAY = 42, 14, 28
DENSE_BY_PROMPT = {"a1b2": 0.32, "c3d4": 0.08}
HEED_BY_PROMPT = {"a1b2": 0.6, "c3d4": 1.4}
MIX_BY_RELEASE = {"1.4.0": (4, 3, 2, 1), "1.5.0": (1, 1, 4, 4)}
# For each: the share of gold that it finds, its stray comments on a case, and its input price.
REVIEWERS = {
    "house-bot": (0.72, 0.8, 3.0),
    "house-bot-mini": (0.55, 0.9, 0.6),
    "vendor-bot": (0.78, 2.0, 6.0),
    "rule-checker": (0.2, 1.2, 0.1),
}

_MATERIAL = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_REPOSITORIES: dict[str, dict[str, Any]] = _MATERIAL["repositories"]
_DEFECTS: list[dict[str, Any]] = _MATERIAL["defects"]
_TITLES = (
    "Add THING search", "Retry failed THING updates", "Cache THING lookups", "Paginate the THING list",
    "Notify owners of THING changes", "Let admins archive THINGs", "Validate THING input",
    "Expire old THINGs",
)  # fmt: skip
_PARTS = ("routes", "store", "service", "models", "jobs", "events", "settings", "views")
_PHASES = {"exploration": 0.3, "review": 0.55, "merge": 0.15}
_ACTED_ON = {"critical": 0.85, "high": 0.7, "medium": 0.5, "low": 0.25}


@dataclass(frozen=True)
class _Flaw:
    defect: dict[str, Any]
    thing: str
    language: int
    path: str
    line: int

    def text(self, field: str) -> str:
        value = self.defect[field]
        text = str(value if isinstance(value, str) else value[self.language]).replace("THING", self.thing)
        return text[0].upper() + text[1:] if field == "title" else text

    def place(self) -> dict[str, Any]:
        return {
            "severity": self.defect["severity"],
            "path": self.path,
            "start_line": self.line,
            "end_line": self.line,
        }


@dataclass(frozen=True)
class _Change:
    tenant: str
    case_id: str
    title: str
    thing: str
    files: list[str]
    lines: int
    flaws: list[_Flaw]


class _Simulation:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.tables: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.numbers = dict.fromkeys(_REPOSITORIES, 200)

    def add(self, table: str, /, **row: Any) -> None:
        self.tables[table].append({name: value for name, value in row.items() if value is not None})

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def change(self, tenant: str, defects: list[dict[str, Any]]) -> _Change:
        repository = _REPOSITORIES[tenant]
        thing, other = self.random.sample(repository["things"], 2)
        suffix = ("py", "ts")[repository["language"]]
        paths = [
            f"src/{noun}/{part}.{suffix}" for noun in (thing, other) for part in self.random.sample(_PARTS, 6)
        ]
        files = paths[: self.random.randint(*repository["files"])]
        lines = self.random.sample(range(8, 240, 9), len(defects))
        flaws = [
            _Flaw(defect, thing, repository["language"], self.random.choice(files[:6]), line)
            for defect, line in zip(defects, lines, strict=True)
        ]
        self.numbers[tenant] += self.random.randint(1, 3)
        title = self.random.choice(_TITLES).replace("THING", thing)
        size = int(len(files) * self.random.lognormvariate(3, 0.6))
        return _Change(tenant, f"{tenant}#{self.numbers[tenant]}", title, thing, files, size, flaws)

    def run(self, change: _Change, **columns: Any) -> str:
        run_id = f"sim-{len(self.tables['runs']) + 1:04}"
        facts = {"tenant": change.tenant, "case_id": change.case_id, "title": change.title}
        self.add("runs", run_id=run_id, **facts, **columns, simulated=True)
        return run_id

    def overview(self, change: _Change, flaws: list[_Flaw], dense: float) -> str:
        parts = list(dict.fromkeys(Path(path).stem for path in change.files if self.chance(0.4)))
        touched = f" It touches {', '.join(parts)}." if parts else ""
        if self.chance(dense):
            verdict = (
                "remediation of residual concerns is warranted prior to" if flaws else "nothing precludes"
            )
            return (
                f"The changeset operationalizes “{change.title}” in a manner broadly consistent with the "
                f"established architectural paradigm and its cross-cutting invariants, "
                f"and {verdict} merging.{touched}"
            )
        verdict = f"Fix this before merging: {flaws[0].text('title')}." if flaws else "It is ready to merge."
        return f"This change is “{change.title}”.{touched}\n\n{verdict}"

    def usage(self, run: dict[str, Any], change: _Change, model: str, price: float, scale: float) -> None:
        """Add a request and an answer for each phase, and put their totals on the run."""
        steps = []
        for share in _PHASES.values():
            tokens = int(share * scale * (14_000 + 160 * change.lines) * self.random.lognormvariate(0, 0.25))
            cached = int(tokens * self.random.uniform(0.3, 0.7))
            output = int(tokens * self.random.uniform(0.03, 0.06))
            cost = round((tokens - 0.9 * cached + 5 * output) * price / 1e6, 5)
            steps.append(
                {"input_tokens": tokens, "cached_tokens": cached, "output_tokens": output, "cost_usd": cost}
            )
        totals = {name: round(sum(step[name] for step in steps), 5) for name in steps[0]}
        seconds = (15 + totals["output_tokens"] / 40) * self.random.lognormvariate(0, 0.2)
        run |= {**totals, "model": model, "duration_s": round(seconds, 1)}

        moment = parse_time(run.get("started_at"))
        for number, ((phase, share), step) in enumerate(zip(_PHASES.items(), steps, strict=True), 1):
            place = {"run_id": run["run_id"], "agent": "main", "phase": phase}
            self.add("steps", **place, step=2 * number - 1, role="user", at=to_second(moment))
            moment = moment and moment + timedelta(seconds=share * seconds)
            self.add(
                "steps", **place, step=2 * number, role="agent", at=to_second(moment), model=model, **step
            )

    def evidence(self, run_id: str, change: _Change) -> None:
        """Add the diff, and the files that were read: a smaller share of a larger change."""
        for path in change.files:
            here = sorted((flaw for flaw in change.flaws if flaw.path == path), key=lambda flaw: flaw.line)
            hunks = "".join(
                f"@@ -{flaw.line - 1},0 +{flaw.line},1 @@\n+{flaw.text('code')}\n" for flaw in here
            )
            self.add("context", run_id=run_id, kind="diff", path=path, text=hunks or None)
            if self.chance(1 - 0.035 * len(change.files)):
                self.add(
                    "tool_calls",
                    run_id=run_id,
                    agent="main",
                    step=4,
                    phase="review",
                    tool="read",
                    paths=[path],
                )

    def review(
        self,
        change: _Change,
        flaws: list[_Flaw],
        dense: float,
        model: str,
        price: float,
        scale: float = 1,
        **columns: Any,
    ) -> str:
        sizes = {
            "files_changed": len(change.files),
            "lines_changed": change.lines,
            "finding_count": len(flaws),
        }
        run_id = self.run(change, overview=self.overview(change, flaws, dense), **sizes, **columns)
        self.usage(self.tables["runs"][-1], change, model, price, scale)
        self.evidence(run_id, change)
        for number, flaw in enumerate(flaws, 1):
            drift = self.random.randint(4, 8) if self.chance(0.12) else 0
            self.add(
                "findings",
                run_id=run_id,
                finding_id=f"f{number}",
                title=flaw.text("title"),
                body=flaw.text("dense" if self.chance(dense) else "plain"),
                **flaw.place() | {"start_line": flaw.line + drift, "end_line": flaw.line + drift},
                category=flaw.defect["category"],
                suggestion=flaw.text("fix") if self.chance(0.45) else None,
            )
        return run_id

    def pull_request(self, opened: datetime) -> None:
        """A first review, and often further ones after pushes, which resemble it."""
        weights = MIX_BY_RELEASE[_labels(opened)["release"]]
        (tenant,) = self.random.choices(list(_REPOSITORIES), weights)
        change = self.change(tenant, self.random.sample(_DEFECTS, self.random.choice((0, 1, 2, 2, 3, 3, 4))))
        author = f"dev-{random.Random(change.case_id).randint(1, 12)}"
        habit, moment, flaws = self.random.gauss(0, 0.08), opened, change.flaws
        for push in range(self.random.choice((1, 1, 1, 2, 2, 3))):
            if moment >= START + timedelta(days=DAYS):
                return
            labels = _labels(moment)
            mode = "incremental-rereview" if push else "first-pass-full"
            columns = {
                "reviewer": "house-bot",
                "author": author,
                "mode": mode,
                "head_sha": f"{self.random.getrandbits(48):012x}",
                **labels,
            }
            if self.chance(0.02):
                self.run(change, status="failed", error="The model provider timed out.", **columns)
            else:
                dense = DENSE_BY_PROMPT[labels["prompt"]] + _REPOSITORIES[tenant]["dense"] + habit
                scale = (0.6 if push else 1) * (1.35 if labels["prompt"] == "c3d4" else 1)
                self.review(change, flaws, dense, "sim-large", 3.0, scale, **columns)
                heed = HEED_BY_PROMPT[labels["prompt"]] * (1.1 - _REPOSITORIES[tenant]["dense"])
                self.settle(len(flaws), (moment - START).days, heed)
            flaws = [flaw for flaw in flaws if self.chance(0.6)]
            moment += timedelta(minutes=self.random.randint(40, 1500))

    def settle(self, count: int, day: int, heed: float) -> None:
        """What developers did with the latest findings. The last days' pull requests are mostly open."""
        findings = self.tables["findings"]
        for finding in findings[len(findings) - count :]:
            if day < DAYS - 3 or self.chance(0.3):
                unheeded = "dismissed" if self.chance(0.35) else "ignored"
                acted = self.chance(heed * _ACTED_ON[finding["severity"]])
                finding["outcome"] = "acted_on" if acted else unheeded

    def gold_case(self) -> None:
        real = [defect for defect in _DEFECTS if "gold" in defect]
        defects = self.random.sample(real, self.random.choice((0, 1, 2, 2, 3, 3, 4)))
        strays = self.random.sample([defect for defect in _DEFECTS if defect not in defects], 4)
        change = self.change(self.random.choice(list(_REPOSITORIES)), defects + strays)
        golden, stray = change.flaws[: len(defects)], change.flaws[len(defects) :]
        case = {"case_id": change.case_id, "gold_version": "1"}
        self.add("cases", **case)
        for number, flaw in enumerate(golden, 1):
            self.add("gold", **case, gold_id=f"g{number}", body=flaw.text("gold"), **flaw.place())
        subtle = [self.chance(0.12) for _ in golden]
        for reviewer, (recall, noise, price) in REVIEWERS.items():
            found = [
                flaw for flaw, hard in zip(golden, subtle, strict=True) if not hard and self.chance(recall)
            ]
            found += [flaw for flaw in stray if self.chance(noise / len(stray))]
            model = {"house-bot": "sim-large", "vendor-bot": "sim-vendor"}.get(reviewer, "sim-small")
            self.review(change, found, 0.3, model, price, reviewer=reviewer, run_kind="benchmark")

    def task(self) -> None:
        change = self.change(self.random.choice(list(_REPOSITORIES)), [])
        difficulty, ease = self.random.choice((("easy", 0.7), ("medium", 0.45), ("hard", 0.15)))
        language = ("Python", "TypeScript")[_REPOSITORIES[change.tenant]["language"]]
        for arm, gain, scale in (("raw", 0.0, 1.0), ("omni", 0.2, 1.6)):
            for attempt in (1, 2, 3):
                effort = scale * self.random.lognormvariate(0, 0.3)
                spent = {"cost_usd": round(0.9 * effort, 3), "duration_s": round(700 * effort)}
                labels = {
                    "reviewer": arm,
                    "language": language,
                    "difficulty": difficulty,
                    "telemetry_complete": True,
                }
                run_id = self.run(change, run_kind="task", attempt=attempt, **labels, **spent)
                solved = self.chance(ease + gain)
                facts = {
                    "reward": solved,
                    "success": solved,
                    "false_completion": not solved and self.chance(0.3),
                }
                for metric, value in facts.items():
                    self.add("scores", run_id=run_id, judge=RECORDED, metric=metric, value=float(value))


def _labels(moment: datetime) -> dict[str, Any]:
    day = (moment - START).days
    return {
        "started_at": to_second(moment),
        "prompt": "a1b2" if day < PROMPT_DAY else "c3d4",
        "release": "1.4.0" if day < RELEASE_DAY else "1.5.0",
    }


def simulate(
    folder: Path, *, seed: int = 1, pull_requests: int = 210, gold_cases: int = 30, tasks: int = 10
) -> None:
    """Write the history as a folder of plain tables. Equal arguments give equal bytes."""
    simulation = _Simulation(seed)
    for seconds in sorted(simulation.random.randrange(DAYS * 86_400) for _ in range(pull_requests)):
        simulation.pull_request(START + timedelta(seconds=seconds))
    for _ in range(gold_cases):
        simulation.gold_case()
    for _ in range(tasks):
        simulation.task()
    for table, rows in simulation.tables.items():
        lines = (json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in rows)
        write_atomic(folder / f"{table}.jsonl", "".join(lines), 0o644)


if __name__ == "__main__":
    simulate(Path(sys.argv[1]))
