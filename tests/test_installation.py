"""Daydream installed outside the checkout, on the oldest Python that it supports."""

import json
import os
import subprocess
from pathlib import Path

import nbformat

from tests.support.browser import chromium, opened
from tests.support.installation import installed


def reports_on_the_sample(programs, *source):
    counts = json.loads(subprocess.check_output([programs / "daydream", "report", *source, "--json", "-"]))
    assert counts["selected"] > 300 and counts["problems"] == 0
    assert "simulated" in Path(counts["report"]).read_text().lower()


def test_a_wheel_reports_on_its_own_sample_as_the_readme_types_it(oldest_python):
    reports_on_the_sample(oldest_python, "data/sample")


def test_an_installation_from_git_reports_on_its_own_sample_with_no_source(repository_copy, tmp_path):
    reports_on_the_sample(installed(f"git+{repository_copy.as_uri()}", tmp_path / "environment"))


def test_a_copied_notebook_shows_edited_sql_and_a_new_chart_in_its_offline_page(oldest_python):
    folder = Path.cwd()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    inside = {"check": True, "env": environment | {"PATH": f"{oldest_python}:{os.environ['PATH']}"}}
    subprocess.run(["daydream", "notebook", "benchmark"], **inside)
    notebook = nbformat.read(folder / "benchmark.ipynb", as_version=4)
    [cell] = [cell for cell in notebook.cells if "select configuration," in cell.source]
    dearest = "select configuration, max(cost_usd) + 1000 as dearest_run_usd,"
    cell.source = cell.source.replace("select configuration,", dearest)
    chart = 'px.histogram(costs, x="duration_s", title="How long runs take")'
    added = f'import plotly.express as px\nreport.add({chart}, title="Latency")'
    notebook.cells.insert(-1, nbformat.v4.new_code_cell(added))
    nbformat.write(notebook, folder / "benchmark.ipynb")
    subprocess.run(["papermill", "--start-timeout", "300", "benchmark.ipynb", "executed.ipynb"], **inside)

    with chromium() as browser, opened(browser, *folder.glob("benchmark-report/reports/*.html")) as page:
        assert "Dearest run" in (cost := page.locator("#cost").text_content()) and "$1,000." in cost
        latency = page.locator("#own-Latency")
        latency.scroll_into_view_if_needed()
        latency.locator(".bars .point").first.wait_for(state="attached")
        assert "How long runs take" in latency.text_content()
