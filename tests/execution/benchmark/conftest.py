import pytest

from tests.support import benchmark
from tests.support.github import LoopbackGitHub
from tests.support.provider import Provider


@pytest.fixture
def github(tmp_path, monkeypatch):
    with LoopbackGitHub(tmp_path / "github", page_size=3) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(scope="session")
def _curated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("curated")
    with LoopbackGitHub(folder / "github") as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GH_TOKEN", server.token)
        benchmark.shop(server)
        return benchmark.curated(folder / "workspace", server)


@pytest.fixture
def workspace(_curated, tmp_path):
    """A ready workspace of one's own."""
    return benchmark.copy_of(_curated, tmp_path / "workspace")


@pytest.fixture
def judge(monkeypatch):
    with Provider(benchmark.judge_script, key="judge-key-0123456789") as provider:
        for name, value in benchmark.judge_environment(provider).items():
            monkeypatch.setenv(name, value)
        yield provider
