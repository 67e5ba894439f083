"""Daydream installed outside the checkout, on the oldest Python that it supports."""

import json
import subprocess
from pathlib import Path

from tests.support.installation import installed


def reports_on_the_sample(programs, *source):
    counts = json.loads(subprocess.check_output([programs / "daydream", "report", *source, "--json", "-"]))
    assert counts["selected"] > 300 and counts["problems"] == 0
    assert "simulated" in Path(counts["report"]).read_text().lower()


def test_a_wheel_reports_on_its_own_sample_as_the_readme_types_it(oldest_python):
    reports_on_the_sample(oldest_python, "data/sample")


def test_an_installation_from_git_reports_on_its_own_sample_with_no_source(repository_copy, tmp_path):
    reports_on_the_sample(installed(f"git+{repository_copy.as_uri()}", tmp_path / "environment"))
