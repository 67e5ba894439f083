import pytest

from tests.support.github import LoopbackGitHub
from tests.support.gitlab import LoopbackGitLab
from tests.support.importing import serving


@pytest.fixture
def github(tmp_path, monkeypatch):
    with serving(LoopbackGitHub(tmp_path / "github-server"), monkeypatch) as forge:
        yield forge


@pytest.fixture
def gitlab(tmp_path, monkeypatch):
    with serving(LoopbackGitLab(tmp_path / "gitlab-server"), monkeypatch) as forge:
        yield forge
