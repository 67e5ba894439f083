"""Fixtures for every test: a private home and output folder, the reference samples, and the command."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import installation
from tests.support.needs import need

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_REFERENCE = (
    os.environ.get("DAYDREAM_REFERENCE_DATA") and Path(os.environ["DAYDREAM_REFERENCE_DATA"]).resolve()
)
_CREDENTIALS = ("GH_", "GITHUB_", "GITLAB_", "GL_TOKEN", "CI_JOB_TOKEN", "CI_API_V4_URL")
_CREDENTIALS += ("HF_TOKEN", "OPENROUTER_", "OPENAI_", "ANTHROPIC_", "OMNIBENCH_")


@pytest.fixture(scope="session", autouse=True)
def _private_environment(tmp_path_factory):
    """No test sees the developer's settings, credentials, prices or archive."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith((*_CREDENTIALS, "DAYDREAM_")) and not name.startswith("DAYDREAM_TEST_"):
                patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "Test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
        yield


@pytest.fixture(autouse=True)
def _private_folder(tmp_path, tmp_path_factory, monkeypatch):
    """Each test runs in its own folder, with its own home."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def samples():
    """The folder of files that other programs wrote. It is only ever read."""
    need(_REFERENCE, "set DAYDREAM_REFERENCE_DATA to the folder of reference samples")
    return _REFERENCE / "samples" if (_REFERENCE / "samples").is_dir() else _REFERENCE


@pytest.fixture(scope="session")
def cli():
    """Run the real command. Its status must be `status` (None for any), and it must show no traceback."""

    def run(*words, status=0, env=None, timeout=300, **options):
        options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
        result = subprocess.run(
            [sys.executable, "-m", "daydream", *map(str, words)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            timeout=timeout,
            **options,
        )
        assert "Traceback (most recent call last)" not in result.stderr, result.stderr
        assert status is None or result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def repository_copy(tmp_path_factory):
    return installation.copy_of_repository(tmp_path_factory.mktemp("repository"))


@pytest.fixture(scope="session")
def oldest_python(repository_copy, tmp_path_factory):
    """The `bin` folder of an environment on the oldest supported Python, with Daydream's wheel installed."""
    wheel = installation.wheel_of(repository_copy, tmp_path_factory.mktemp("dist"))
    return installation.installed(wheel, tmp_path_factory.mktemp("environment"))
