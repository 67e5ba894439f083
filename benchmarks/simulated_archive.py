"""A seeded, simulated Daydream archive. Each run has about 0.6 MB in 9 trajectories and 100 steps.

    python benchmarks/simulated_archive.py FOLDER RUNS

Nothing in it is evidence about any model. Halfway through, the prompt changes and more files are read.
"""

import random
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

CHECKOUT = "/srv/checkout/shop"
MODEL, JUDGING_MODEL = "sim-large", "sim-largest"
STACKS = ("python", "react", "generic", "structure")
EXPLORERS = (
    "explore-pattern-scanner",
    "explore-dependency-tracer",
    "explore-test-mapper",
    "explore-conventions",
)
NOUNS = (
    "account amount basket batch cache cart charge client coupon cursor customer discount event export "
    "invoice item job ledger limit line lock order owner page payment price queue rate refund report retry "
    "route row session stock store tax token total user value worker"
)
WORDS = NOUNS.split()
Json = dict[str, Any]


class Texts:
    """Pools of code and prose, made once because making text takes longer than writing it."""

    def __init__(self, chance: random.Random) -> None:
        def name() -> str:
            return "_".join(chance.sample(WORDS, 2))

        shapes = (
            "def {}({}, {}):",
            "    {} = {}.{}()",
            '    if {}["{}"] > {}:',
            "        return {}({}, {})",
            "",
        )
        self.code = [chance.choice(shapes).format(name(), name(), name()) for _ in range(5_000)]
        self.numbered = [f"{number % 400 + 1:6}\t{line}" for number, line in enumerate(self.code)]
        self.prose = [" ".join(chance.choices(WORDS, k=13)).capitalize() + "." for _ in range(2_000)]
        self.files = [f"{folder}/{name()}.py" for folder in chance.choices(WORDS, k=300)]
        self._chance = chance

    def take(self, pool: list[str], count: int, lead: str = "") -> str:
        start = self._chance.randrange(len(pool) - count)
        return lead + f"\n{lead}".join(pool[start : start + count])


class Run:
    def __init__(self, chance: random.Random, texts: Texts, started: datetime, thorough: bool) -> None:
        self.chance, self.texts, self.started, self.thorough = chance, texts, started, thorough
        self.id = str(uuid.UUID(int=chance.getrandbits(128), version=4))
        self.changed = chance.sample(texts.files, chance.randint(3, 13))
        self.pull_request = chance.randint(1, 5_000)
        self.pace = chance.lognormvariate(0, 0.3) * (5 if chance.random() < 0.02 else 1)

    def tool(self, number: int, reviewing: bool) -> tuple[Json, Json]:
        chance, texts = self.chance, self.texts
        in_change = reviewing and chance.random() < (0.6 if self.thorough else 0.3)
        path, lines = chance.choice(self.changed if in_change else texts.files), chance.randint(30, 170)
        name, arguments = chance.choice(
            [
                *[("Read", {"file_path": f"{CHECKOUT}/{path}"})] * 3,
                ("Grep", {"pattern": chance.choice(WORDS), "path": f"{CHECKOUT}/{path.partition('/')[0]}"}),
                ("Bash", {"command": f"nl -ba {path} | sed -n '1,{lines}p'"}),
            ]
        )
        call = {"tool_call_id": f"call_{number}", "function_name": name, "arguments": arguments}
        return call, {"source_call_id": f"call_{number}", "content": texts.take(texts.numbered, lines)}

    def call(self, steps: list[Json], phase: str, at: datetime, turns: int, model: str = MODEL) -> datetime:
        """One agent call: a prompt, its turns, and a closing step with the cost of them all."""
        chance, texts = self.chance, self.texts

        def add(source: str, message: str, **more: Any) -> None:
            extra = {"daydream_phase": phase, "daydream_run_flow": "ttt"}
            steps.append(
                {
                    "step_id": len(steps) + 1,
                    "timestamp": at,
                    "source": source,
                    "message": message,
                    **more,
                    "extra": extra,
                }
            )

        add("user", texts.take(texts.prose, 120))
        context, cached, cost = chance.randint(4_000, 6_000), 0, 0.0
        for _ in range(turns):
            at += timedelta(seconds=chance.uniform(2, 12) * self.pace)
            call, result = self.tool(len(steps), phase == "deep")
            metrics = {
                "prompt_tokens": context,
                "completion_tokens": chance.randint(20, 300),
                "cached_tokens": cached,
            }
            add(
                "agent",
                texts.take(texts.prose, 1),
                model_name=model,
                reasoning_content=texts.take(texts.prose, 4),
                tool_calls=[call],
                observation={"results": [result]},
                metrics=metrics,
                llm_call_count=1,
            )
            cost += ((context - cached) * 2 + cached * 0.2 + metrics["completion_tokens"] * 10) / 1e6
            cached, context = context, context + len(result["content"]) // 4
        closing = {
            "prompt_tokens": 0,
            "completion_tokens": 0,
            "cost_usd": round(cost * (1 if model == MODEL else 2.5), 6),
        }
        add("agent", "", model_name=model, metrics=closing, llm_call_count=1)
        return at

    def document(self, steps: list[Json], name: str | None) -> Json:
        return {
            "schema_version": "ATIF-v1.7",
            "session_id": self.id,
            "trajectory_id": f"{self.id}:{name}" if name else self.id,
            "agent": {"name": "daydream", "version": "0.1.0", "model_name": MODEL},
            "steps": steps,
            "final_metrics": {**totals(steps), "total_steps": len(steps)},
            "extra": {
                "target_dir": CHECKOUT,
                "backend": "claude",
                "pr_repo": "simulated/shop",
                "pr_number": self.pull_request,
            },
        }

    def trajectories(self) -> dict[str, Json]:
        files, root, at = {}, [], self.started
        for phase, names in (("exploration", EXPLORERS), ("deep", [f"deep-{stack}" for stack in STACKS])):
            ends = []
            for name in names:
                steps: list[Json] = []
                turns = self.chance.randint(7, 15) if phase == "deep" else self.chance.randint(3, 7)
                ends.append(self.call(steps, phase, at, turns))
                files[f"trajectories/{name}.json"] = self.document(steps, name)
            closing = ("intent", MODEL) if phase == "exploration" else ("verify", JUDGING_MODEL)
            at = self.call(root, closing[0], max(ends), 6, closing[1])
        whole = totals([*root, *(step for child in files.values() for step in child["steps"])])
        files["trajectory.json"] = self.document(root, None)
        files["trajectory.json"]["final_metrics"] |= whole | {
            "extra": {"daydream_metric_scope": "whole_run_including_forks"}
        }
        return files

    def issue(self, number: int) -> Json:
        chance, texts = self.chance, self.texts
        return {
            "id": number,
            "file": chance.choice(self.changed),
            "line": chance.randint(1, 40),
            "severity": chance.choice(("high", "medium", "medium", "low")),
            "confidence": chance.choice(("HIGH", "MEDIUM")),
            "description": texts.take(texts.prose, 1),
            "rationale": f"{texts.take(texts.prose, 2)} See {chance.choice(self.changed)}.",
        }

    def files(self) -> dict[str, Json | list[Json] | str]:
        trajectories = self.trajectories()
        records = {stack: [self.issue(n + 1) for n in range(self.chance.randint(0, 2))] for stack in STACKS}
        issues = [issue for found in records.values() for issue in found]
        hunks = (
            f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -0,0 +1,40 @@\n"
            f"{self.texts.take(self.texts.code, 40, '+')}\n"
            for path in self.changed
        )
        metrics = trajectories["trajectory.json"]["final_metrics"]
        manifest = {
            "schema_version": "1.0",
            "session_id": self.id,
            "archived_at": self.started + timedelta(hours=1),
            "status": "complete",
            "pipeline_status": "succeeded",
            "daydream": {"version": "0.1.0"},
            "run": {
                "flow": "ttt",
                "backend": "claude",
                "model": MODEL,
                "prompt": "c3d4" if self.thorough else "a1b2",
            },
            "git": {
                "repo_slug": "simulated/shop",
                "branch": "feature",
                "head_sha": f"{self.chance.getrandbits(160):040x}",
            },
            "code_context": {"changed_files": self.changed},
            "pr": {"number": self.pull_request, "repo": "simulated/shop"},
            "metrics": {name: metrics[name] for name in totals([])}
            | {
                "erosion": round(self.chance.uniform(0.3, 0.4), 4),
                "verbosity": round(self.chance.uniform(0.15, 0.25), 4),
            },
        }
        return {
            **trajectories,
            **{f"deep/stack-{stack}-records.json": {"issues": found} for stack, found in records.items()},
            "deep/merged-items.json": {"items": [issue | {"id": n + 1} for n, issue in enumerate(issues)]},
            "deep/alternatives.json": [],
            "deep/review-output.md": "".join(
                f"{n + 1}. [{it['file']}:{it['line']}] {it['description']}\n" for n, it in enumerate(issues)
            ),
            "diff.patch": "".join(hunks),
            "manifest.json": manifest,
        }


def totals(steps: list[Json]) -> Json:
    names = ("prompt_tokens", "completion_tokens", "cached_tokens", "cost_usd")
    return {f"total_{name}": sum(step.get("metrics", {}).get(name, 0) for step in steps) for name in names}


def write_archive(root: Path, runs: int, seed: int = 0) -> Path:
    """Write ``runs`` runs over 60 days into ``root/runs/``, and return ``root``."""
    chance = random.Random(seed)
    texts = Texts(chance)
    for number in range(runs):
        started = datetime(2026, 8, 1, tzinfo=UTC) + timedelta(days=60) * number / runs
        run = Run(chance, texts, started, thorough=2 * number >= runs)
        folder = root / "runs" / run.id
        for part in ("deep", "trajectories"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        for name, content in run.files().items():
            data = (
                content.encode()
                if isinstance(content, str)
                else msgspec.json.format(msgspec.json.encode(content))
            )
            (folder / name).write_bytes(data)
    return root


if __name__ == "__main__":
    write_archive(Path(sys.argv[1]), int(sys.argv[2]))
