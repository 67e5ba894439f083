"""The surface of 75f692e, in surface.json, may grow and never shrink.

For each subject, everything under ``offers`` must still be there, and ``requires`` may gain nothing.
"""

import inspect
import json
import re
import shlex
from pathlib import Path

import daydream
from tests.support.benchmark import ledger

HERE = Path(__file__).parent
TABLES = ("runs", "findings", "cases", "gold", "judgments", "matches", "scores", "steps", "tool_calls")
TABLES += ("context", "problems", "excluded")


def signature(function):
    offers, requires = [], []
    for place, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            offers.append(f"* from {place}" if parameter.kind is parameter.VAR_POSITIONAL else "**")
            continue
        if parameter.kind is not parameter.KEYWORD_ONLY:
            offers.append(f"{name} at {place}")
        if parameter.kind is not parameter.POSITIONAL_ONLY:
            offers.append(f"{name} by name")
        if parameter.default is parameter.empty:
            requires.append(name)
        else:
            offers.append(f"{name} = {parameter.default!r}")
    return offers, requires


def python_names():
    yield "daydream.__all__", daydream.__all__, []
    for name in daydream.__all__:
        if callable(value := getattr(daydream, name)) and not inspect.isclass(value):
            yield f"daydream.{name}", *signature(value)
    evidence = daydream.load("judged")
    members = [name for name in dir(evidence) if not name.startswith("_")]
    yield "Evidence", members, []
    for name in members:
        if inspect.ismethod(value := getattr(evidence, name)):
            yield f"Evidence.{name}", *signature(value)


def columns(frame):
    return [f"{name}: {dtype}" for name, dtype in frame.schema.items()]


def frames():
    evidence = daydream.load("archive", "workspace", "github", "tasks/results")
    for name in TABLES:
        yield f"table {name}", columns(getattr(evidence, name)), []
    sample = daydream.load("data/sample").select()
    yield "frame compare", columns(daydream.compare(sample, "prompt", "a1b2", "c3d4", ["cost_usd"])), []
    yield "frame leaderboard", columns(daydream.leaderboard(daydream.load("workspace"))), []


def commands(printed, *words):
    text = printed(*words, "--help")
    usage, _, body = text.partition("\n\n")
    usage = " ".join(usage.split()[2 + len(words) :])
    offers = []
    for entry in re.findall(r"^  (-\S.*?)(?:  |$)", body, re.M):
        for spelling in entry.split(", "):
            flag, _, value = spelling.partition(" ")
            offers.append(f"{flag} VALUE" if value else flag)
            if value.startswith("{"):
                offers += [f"{flag} {choice}" for choice in value.strip("{}").split(",")]
    listing = "".join(re.findall(r"^(?:positional arguments|commands):\n(.*?)\n\n", body, re.M | re.S))
    positionals = re.findall(r"^  ([A-Z]\S*)", listing, re.M)
    offers += [f"{name} at {place}" for place, name in enumerate(positionals)]
    offers += [f"{name} repeats" for name in positionals if f"[{name} ...]" in usage]
    while (shorter := re.sub(r"\[[^][]*\]", "", usage)) != usage:
        usage = shorter
    requires = [word for word in usage.split() if word.startswith("-") or word in positionals]
    yield " ".join(["command daydream", *words]), offers, requires
    for name in re.findall(rf"^ {{{4 if words else 2}}}([a-z][\w-]*)", listing, re.M):
        yield from commands(printed, *words, name)


def notebooks():
    for path in sorted((HERE.parents[1] / "notebooks").glob("*.ipynb")):
        parameters = {}
        for cell in json.loads(path.read_text())["cells"]:
            if "parameters" in cell["metadata"].get("tags", []):
                exec("".join(cell["source"]), {}, parameters)
        yield f"notebook {path.stem}", list(parameters), []


def keys(value, path=""):
    if isinstance(value, dict):
        for name, inner in value.items():
            yield f"{path}.{name}"
            yield from keys(inner, f"{path}.{name}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys(inner, f"{path}[]")


def json_outputs(printed):
    run_id = ledger("workspace")[0]["run_id"]
    suite = {"schema_version": 1, "entries": [{"workspace": "workspace", "run_id": run_id}]}
    Path("suite.json").write_text(json.dumps(suite))
    Path("labels.csv").write_text("run_id,readability\nr,6\n")
    for name, rest, status in (
        ("report", "workspace --json -", 0),
        ("compare", "data/sample --by prompt --baseline a1b2 --candidate c3d4 --metric cost_usd --json -", 0),
        ("sql", "'select * from gold' workspace --format json", 0),
        ("judge prepare", "judged --judge-model agent-1 --out packets --json -", 0),
        ("judge store", "--out packets --json -", 0),
        ("judge agreement", "judged --labels labels.csv --out packets --json -", 0),
        ("benchmark objective", f"workspace --run-id {run_id} --json -", 0),
        ("benchmark aggregate", "suite.json --json -", 0),
        ("tasks matrix", "tasks/manifest.json --json -", 0),
        ("tasks gates", "tasks/manifest.json --json -", 1),
    ):
        output = printed(*name.split(), *shlex.split(rest), status=status)
        yield f"json {name}", keys(json.loads(output)), []


def surface(printed):
    subjects = (*python_names(), *frames(), *commands(printed), *notebooks(), *json_outputs(printed))
    return {
        name: {"offers": sorted(set(offers)), "requires": sorted(requires)}
        for name, offers, requires in subjects
    }


def test_nothing_released_is_removed_or_newly_required(printed):
    now, broken = surface(printed), []
    for name, released in json.loads((HERE / "surface.json").read_text()).items():
        if name not in now:
            broken.append(f"{name} is gone")
            continue
        broken += [f"{name} lost {fact}" for fact in released["offers"] if fact not in now[name]["offers"]]
        broken += [
            f"{name} needs {fact}" for fact in now[name]["requires"] if fact not in released["requires"]
        ]
    assert not broken, "\n".join(broken)
