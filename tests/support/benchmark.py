"""A small repository with reviewed pull requests, its gold, and a judge that goes by one word."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import yaml

from daydream.cli.main import main

CACHE = """ORDERS = {}


def order(tenant, number):
    return ORDERS.setdefault(number, load(tenant, number))
"""
TOPICS = ("tenant", "evict", "docstring", "negative", "rounding")
"""The judge of ``judge_script`` matches two texts that share one of these words."""


def finding(title, body=None, line=None, path="shop/cache.py"):
    place = {"path": path, "start_line": line, "end_line": line} if line else {}
    return {"title": title, "body": body or f"{title}.", **place}


TENANT = finding("Cache key ignores the tenant", "Two tenants with one order number share an entry.", 5)
EVICTION = finding("The cache never evicts an order", "Memory grows with every order.", 1)
DOCSTRING = finding("The function has no docstring", line=4)
NEGATIVE = finding("A negative order number is accepted", line=4)


def as_gold(entry, **more):
    place = {name: entry[name] for name in ("path", "start_line", "end_line") if name in entry}
    return {"title": entry["title"], "body": entry["body"], **({"location": place} if place else {}), **more}


def daydream(*words, status=0):
    """Run the command in this process, which spares the seconds of a fresh one."""
    assert main([str(word) for word in words]) == status


def benchmark(*words, status=0):
    daydream("benchmark", *words, status=status)


def shop(github, name="acme/shop"):
    """Pull request 1 has two defects, one of them fixed after a comment. Pull request 2 is clean."""
    repository = github.repository(name)
    repository.commit({"shop/total.py": "def total(rows):\n    return sum(row for row in rows)\n"})
    first = repository.open_pull({"shop/cache.py": CACHE}, "Cache order look-ups", body="Saves a query.")
    commented = first.head
    first.comment("maintainer", "shop/cache.py", 1, "does this ever get emptied?").reply("dev", "Later.")
    first.comment("maintainer", "shop/cache.py", 5, f"{TENANT['title']}\r\n\r\n{TENANT['body']}")
    first.comment("helper[bot]", "shop/cache.py", 1, f"**{EVICTION['title']}**\n\n{EVICTION['body']}")
    first.comment("helper[bot]", "shop/cache.py", 4, "Prefer single quotes in this module.")
    first.comment("dev", "shop/cache.py", 4, "@somebot review")
    first.review("dev", "@somebot review")
    first.push(
        {"shop/cache.py": CACHE.replace("setdefault(number", "setdefault((tenant, number)")}, "Fix key"
    )
    first.merge()
    second = repository.open_pull(
        {"shop/total.py": "def total(rows):\n    return sum(rows)\n"}, "Simplify total"
    )
    second.review("helper[bot]", "No issues found.")
    second.merge()
    return repository, commented


def init(folder, name="acme/shop"):
    benchmark("init", folder, "--repo", name, "--reviewer-host", "127.0.0.1", "--judge-host", "127.0.0.1")


def apply_gold(folder, case, gold, *options, status=0):
    path = Path(folder).parent / "gold.yaml"
    path.write_text(yaml.safe_dump(gold))
    benchmark("curate", folder, "--case", case, "--apply-gold", path, *options, status=status)


def curated(folder, github, name="acme/shop"):
    """A ready workspace: the tenant, eviction and (optional) docstring defects, and a clean case."""
    init(folder, name)
    benchmark("import-prs", folder, "--since", "2026-01-01", "--pr", 2, "--api-url", github.url)
    by_bot = next(item for item in case_of(folder, 1)["candidates"] if item["title"] == EVICTION["title"])
    gold = [
        as_gold(TENANT),
        as_gold(EVICTION, source_ids=[by_bot["source_id"]]),
        as_gold(DOCSTRING, optional=True),
    ]
    apply_gold(folder, 1, {"findings": gold})
    apply_gold(folder, 2, {"clean": True})
    return Path(folder)


def case_of(folder, number):
    [path] = Path(folder, "cases").glob(f"pr-{number:06}-*.yaml")
    return yaml.safe_load(path.read_text())


def ledger(folder):
    return json.loads(Path(folder, "runtime/harbor.json").read_text())["runs"]


def objective(folder, run_id=None):
    path = Path(folder).parent / "objective.json"
    benchmark("objective", folder, "--run-id", run_id or ledger(folder)[-1]["run_id"], "--json", path)
    return json.loads(path.read_text())


def counts(view):
    return tuple(view["objective"][name] for name in ("tp", "fp", "fn"))


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file() and path.suffix != ".lock"
    }


def copy_of(folder, destination):
    return Path(shutil.copytree(folder, destination))


def reporting(findings, **facts):
    """A reviewer's command that reports these findings on the cache, and nothing on other changes."""
    answers = [shlex.quote(json.dumps({"findings": found, **facts})) for found in (findings, [])]
    return "if test -f shop/cache.py; then printf %s {}; else printf %s {}; fi".format(*answers)


def program(path, source):
    Path(path).write_text(source)
    return shlex.join([sys.executable, str(Path(path).resolve())])


def judge_script(request):
    gold, found = (
        re.search(rf"<untrusted_{name}>(.*?)</untrusted_{name}>", request.prompt, re.S)[1].lower()
        for name in ("gold", "finding")
    )
    same = any(topic in gold and topic in found for topic in TOPICS)
    return {"match": same, "confidence": 0.9, "reasoning": "Private reasoning."}


def judge_environment(provider, model="scripted/judge"):
    settings = {"MODEL": model, "BASE_URL": provider.url, "API_KEY": provider.key}
    return {f"DAYDREAM_JUDGE_{name}": value for name, value in settings.items()}
