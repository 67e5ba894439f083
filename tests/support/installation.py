"""Daydream installed outside the checkout, as a user installs it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.needs import need

ROOT = Path(__file__).parents[2]
UV = ROOT / ".tools/uv/bin/uv"
OLDEST_PYTHON = "3.11"
# Taken before the tests' own environment hides the user's package settings and cache.
ENVIRONMENT = os.environ | {"UV_SYSTEM_CERTS": "true", "UV_PYTHON_DOWNLOADS": "never"}


def run(*command):
    subprocess.run(list(map(str, command)), check=True, env=ENVIRONMENT)


def copy_of_repository(copy):
    """The working tree's files as a git repository of their own."""
    need(UV.exists(), "run `make install` first")
    listed = subprocess.check_output(
        ["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    subprocess.run("git init -q && git add -A && git commit -qm copy", shell=True, cwd=copy, check=True)
    return copy


def wheel_of(repository, folder):
    run(UV, "build", "--quiet", "--python", sys.executable, "--out-dir", folder, repository)
    (wheel,) = folder.glob("*.whl")
    return wheel


def installed(package, folder):
    """The `bin` folder of a new environment with the package, on the oldest Python that Daydream supports."""
    found = subprocess.run(
        [UV, "python", "find", "--system", OLDEST_PYTHON], env=ENVIRONMENT, capture_output=True, text=True
    )
    need(found.returncode == 0, f"install Python {OLDEST_PYTHON}")
    run(found.stdout.strip(), "-m", "venv", "--without-pip", folder)
    run(
        UV,
        "pip",
        "install",
        "--quiet",
        "--python",
        folder / "bin/python",
        "-c",
        ROOT / "constraints.txt",
        package,
    )
    return folder / "bin"
