"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: .+ -->\n+)?^```(sh|python)\n((?s:.*?))^```$", re.MULTILINE)


def examples(page):
    return [(language, code) for excuse, language, code in BLOCK.findall(page.read_text()) if not excuse]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path):
    shutil.copytree(ROOT / "data/sample", tmp_path / "data/sample")
    # One Python process runs the page, so that a later example can use an earlier one's names.
    program = "import subprocess as _subprocess\n" + "\n".join(
        code
        if language == "python"
        else f"_subprocess.run(['bash', '-euo', 'pipefail', '-c', {code!r}], check=True)"
        for language, code in examples(page)
    )
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert result.returncode == 0, result.stdout + result.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_tree_in_the_architecture_names_only_what_exists_and_every_main_folder():
    tree = re.search(r"^daydream/\n(.*?)^```", (ROOT / "docs/architecture.md").read_text(), re.M | re.S)[1]
    parents, named = [ROOT / "daydream"], set()
    for indent, name in re.findall(r"^([│ ]*)[├└]── (\S+)", tree, re.M):
        parents[len(indent) // 4 + 1 :] = [parents[len(indent) // 4] / name]
        named.add(parents[-1])
    main_folders = {
        path.parent for depth in ("*", "*/*") for path in ROOT.glob(f"daydream/{depth}/__init__.py")
    }
    assert [path for path in named if not path.exists()] == [] and main_folders - named == set()
