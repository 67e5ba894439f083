"""Daydream installed outside the checkout, on the machine's own python3."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import need

ROOT = Path(__file__).parents[1]
UV = ROOT / ".tools/uv/bin/uv"
# Taken before the tests' own environment hides the user's package settings and cache.
ENVIRONMENT = os.environ | {"UV_SYSTEM_CERTS": "true"}


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, env=ENVIRONMENT, **options)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's files as a git repository of their own."""
    need(UV.exists(), "run `make install` first")
    copy = tmp_path_factory.mktemp("repository")
    listed = subprocess.check_output(
        ["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    subprocess.run("git init -q && git add -A && git commit -qm copy", shell=True, cwd=copy, check=True)
    return copy


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_daydream_reports_on_its_own_sample(repository, tmp_path, way):
    package = f"git+{repository.as_uri()}"
    if way == "wheel":
        run(UV, "build", "--quiet", "--python", sys.executable, "--out-dir", "dist", repository)
        (package,) = (tmp_path / "dist").glob("*.whl")
    own_python = shutil.which("python3", path=ENVIRONMENT["PATH"].replace(f"{ROOT}/.venv/bin", ""))
    run(own_python, "-m", "venv", "--without-pip", "environment")
    run(
        UV,
        "pip",
        "install",
        "--quiet",
        "--python",
        "environment/bin/python",
        "-c",
        ROOT / "constraints.txt",
        package,
    )

    source = ["data/sample"] if way == "wheel" else []  # as the README types it, and with no source
    counts = json.loads(
        subprocess.check_output(["environment/bin/daydream", "report", *source, "--json", "-"])
    )
    assert counts["selected"] > 300 and counts["problems"] == 0
    assert "simulated" in Path(counts["report"]).read_text().lower()
