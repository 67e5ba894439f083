import os

import pytest

from daydream.cli.main import main
from tests.support.pi import pi_environment
from tests.support.provider import Provider
from tests.support.reviews import make_checkout


@pytest.fixture(autouse=True)
def _outside_ci(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CI_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def checkout(tmp_path):
    return make_checkout(tmp_path / "shop")


@pytest.fixture
def provider(monkeypatch):
    """The real Pi on PATH, pointed at a provider whose `script` the test sets."""
    with Provider(["Nothing is scripted."]) as scripted:
        for name, value in pi_environment(scripted).items():
            monkeypatch.setenv(name, value)
        yield scripted


@pytest.fixture
def command(capsys):
    """The command line in this process, which spares each run the start of Python. Gives `out` and `err`."""

    def run(*words, status=0):
        code = main([str(word) for word in words])
        printed = capsys.readouterr()
        assert code == status, printed.out + printed.err
        return printed

    return run
