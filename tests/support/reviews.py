"""A small checkout to review, reviewers for it, and ways to look at what a run left."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

BEFORE = "def total(prices):\n    return sum(prices)\n"
AFTER = BEFORE + "\n\ndef discount(price, percent):\n    return price * percent / 100\n"
DISCOUNT = {
    "title": "`discount` returns the amount taken off",
    "body": "Callers expect the new price.",
    "severity": "high",
    "confidence": "HIGH",
    "path": "shop/cart.py",
    "start_line": 6,
}


def git(folder, *words):
    return subprocess.run(
        ["git", *words], cwd=folder, check=True, capture_output=True, text=True
    ).stdout.strip()


def commit(folder, files, message="Change"):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    git(folder, "add", "--", *(f":(literal){name}" for name in files))
    git(folder, "commit", "-qm", message)
    return git(folder, "rev-parse", "HEAD")


def make_checkout(folder, changes=None, base=None):
    """`main`, and checked out a branch `feature` that adds a faulty function to shop/cart.py."""
    folder.mkdir()
    git(folder, "init", "-qb", "main")
    git(folder, "remote", "add", "origin", "https://dev:remote-password@git.example.com/acme/shop.git")
    commit(folder, {"shop/cart.py": BEFORE, "README.md": "A shop.\n"} | (base or {}), "Start")
    git(folder, "switch", "-qc", "feature")
    commit(folder, {"shop/cart.py": AFTER} | (changes or {}), "Add discounts")
    return folder


def printing(answer):
    """A review command that prints this JSON."""
    return f"printf %s {shlex.quote(json.dumps(answer))}"


def task_of(request):
    """explore, intent, review or fix."""
    return request.prompt.partition("\n")[0].removeprefix("Task: ")


def archived(root=None):
    """The archive's run folders, oldest first."""
    runs = (root or Path.home() / ".daydream/archive").glob("runs/*")
    return sorted(runs, key=lambda run: read(run / "manifest.json")["archived_at"])


def read(path):
    return json.loads(path.read_text())


def start(*words, **options):
    """The real command, left running."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen([sys.executable, "-m", "daydream", *map(str, words)], text=True, **options)
