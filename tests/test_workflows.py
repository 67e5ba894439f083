"""The manual's CI recipes pass their linters."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.needs import need

ROOT = Path(__file__).parents[1]


def recipes(key):
    return [
        pytest.param(text, id=page.name)
        for page in sorted((ROOT / "docs").glob("*.md"))
        for text in re.findall(r"^```yaml\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
        if re.search(key, text, re.MULTILINE)
    ]


def lint(text, *command):
    Path("recipe.yml").write_text(text)
    return subprocess.run([*command, "recipe.yml"], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("workflow", recipes(r"^jobs:"))
def test_a_github_workflow_passes_actionlint(workflow):
    actionlint = shutil.which("actionlint") or ROOT / ".tools/actionlint/bin/actionlint"
    need(Path(actionlint).exists(), "install actionlint")
    result = lint(workflow, actionlint)
    assert result.returncode == 0, result.stdout
    assert lint(workflow.replace("runs-on", "run-on"), actionlint).returncode == 1


@pytest.mark.parametrize("job", recipes(r"^  script:"))
def test_a_gitlab_job_fits_gitlabs_schema(job):
    command = ["check-jsonschema", "--builtin-schema", "vendor.gitlab-ci"]
    result = lint(job, *command)
    assert result.returncode == 0, result.stdout
    assert lint(job.replace("script:", "scripts:"), *command).returncode == 1
