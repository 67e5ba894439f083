"""Importing through the command, from either loopback forge."""

from contextlib import contextmanager

import daydream
from daydream.cli.main import main
from tests.support.gitlab import LoopbackGitLab

BOT = "helper[bot]"
CART = [f"cart_step_{number} = compute({number})" for number in range(1, 41)]


def text(lines, **edits):
    """The lines as a file, with ``_5="new"`` in place of line 5, or None to delete it."""
    edited = (edits.get(f"_{number}", line) for number, line in enumerate(lines, 1))
    return "".join(f"{line}\n" for line in edited if line is not None)


def cart(**edits):
    return {"cart.py": text(CART, **edits)}


@contextmanager
def serving(forge, monkeypatch):
    """The forge, with the repository ``forge.shop`` and the variables that lead an import to it."""
    with forge:
        for name, value in forge.environment.items():
            monkeypatch.setenv(name, value)
        forge.shop = forge.repository("acme/shop")
        forge.shop.commit({"README.md": "A shop\n"})
        yield forge


def imported(forge, *options, bots=(BOT,), status=0, project="acme/shop"):
    service = "gitlab" if isinstance(forge, LoopbackGitLab) else "github"
    assert main(["import", service, project, "--bot", *bots, "--out", service, *options]) == status
    return None if status else daydream.load(service)
