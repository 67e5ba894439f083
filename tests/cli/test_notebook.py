from pathlib import Path

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def test_a_notebook_is_copied_and_never_overwritten(cli):
    assert "--notebook explore.ipynb" in cli("notebook", "explore").stdout
    copy = Path("explore.ipynb")
    assert copy.read_bytes() == (NOTEBOOKS / "explore.ipynb").read_bytes()
    copy.write_text("my edits")
    assert "already exists" in cli("notebook", "explore", status=1).stderr
    cli("notebook", "explore.ipynb", "--out", "more")
    assert copy.read_text() == "my edits" and Path("more/explore.ipynb").is_file()


def test_the_notebooks_are_listed_and_a_mistyped_name_is_corrected(cli):
    listed = [line.split()[0] for line in cli("notebook").stdout.splitlines()]
    assert listed == sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb"))
    assert "did you mean 'benchmark'" in cli("notebook", "benchmrk", status=1).stderr
